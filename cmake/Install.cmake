# cmake --install, and the packages.
include(GNUInstallDirs)

set(described ${PROJECT_BINARY_DIR}/described)
add_custom_command(TARGET cudnnlog POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${described}
  COMMAND cudnnlog --manual > ${described}/cudnnlog.1
  COMMAND cudnnlog --completion bash > ${described}/cudnnlog
  COMMAND cudnnlog --completion zsh > ${described}/_cudnnlog)

if(SKBUILD)
  set(program_folder ${SKBUILD_SCRIPTS_DIR})
  set(root ${SKBUILD_DATA_DIR})
else()
  set(program_folder ${CMAKE_INSTALL_BINDIR})
  set(root .)
endif()
set(data ${root}/${CMAKE_INSTALL_DATADIR})
set(documents ${data}/doc/cudnnlog)

# As a target, it would get a search path that CMake can rewrite. CMake reserves the room for that with
# empty entries, and the loader takes an empty entry for the current folder.
install(PROGRAMS $<TARGET_FILE:cudnnlog> DESTINATION ${program_folder})
install(FILES ${described}/cudnnlog.1 DESTINATION ${data}/man/man1)
install(FILES ${described}/cudnnlog DESTINATION ${data}/bash-completion/completions)
install(FILES ${described}/_cudnnlog DESTINATION ${data}/zsh/site-functions)
install(FILES README.md LICENSE ${NOTICES} DESTINATION ${documents})
install(DIRECTORY docs samples DESTINATION ${documents})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Read, compare, replay and record cuDNN API logs")
set(CPACK_PACKAGE_DESCRIPTION "Says what failed in a cuDNN API log and why, and reissues its calls.")
set(CPACK_PACKAGE_CONTACT "The cudnnlog authors")
set(CPACK_PACKAGE_FILE_NAME cudnnlog-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
if(CUDNNLOG_STATIC)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
include(CPack)
