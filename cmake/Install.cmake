# cmake --install, and the packages. The archive and the wheel add the component "bundle": the
# libraries that the program needs, which it finds beside itself.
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
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)

# The installed program is linked separately. If CMake had to rewrite a search path while installing,
# it would reserve room with empty entries, and the loader takes an empty entry for the current folder.
add_executable(installed_cudnnlog cli/main.c)
target_link_libraries(installed_cudnnlog PRIVATE cli)
set_target_properties(installed_cudnnlog PROPERTIES
  OUTPUT_NAME cudnnlog RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/installed/bin
  INSTALL_RPATH "$ORIGIN/../libexec/cudnnlog" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS installed_cudnnlog RUNTIME DESTINATION ${program_folder})
install(FILES ${described}/cudnnlog.1 DESTINATION ${data}/man/man1)
install(FILES ${described}/cudnnlog DESTINATION ${data}/bash-completion/completions)
install(FILES ${described}/_cudnnlog DESTINATION ${data}/zsh/site-functions)
install(FILES README.md LICENSE DESTINATION ${documents})
install(DIRECTORY docs samples DESTINATION ${documents})

foreach(library ${LIBRARIES_LINK_LIBRARIES} ${ARCHIVE_NEEDS})
  get_filename_component(real ${library} REALPATH)
  # The program asks for libz.so.1, say, which is a link to libz.so.1.2.13.
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${real} OUTPUT_VARIABLE headers ERROR_QUIET)
  if(headers MATCHES "SONAME +([^\n]+)")
    install(FILES ${real} DESTINATION ${root}/libexec/cudnnlog RENAME ${CMAKE_MATCH_1}
            COMPONENT bundle EXCLUDE_FROM_ALL)
  endif()
endforeach()

function(install_notice package)
  get_filename_component(notice /usr/share/doc/${package}/copyright REALPATH)
  install(FILES ${notice} DESTINATION ${documents}/licences RENAME ${package} OPTIONAL ${ARGN})
endfunction()
# These are compiled into the program, so every package has their notices.
foreach(package libarchive-dev libjsmn-dev libxxhash-dev)
  install_notice(${package})
endforeach()
foreach(package libcjson-dev libpcre2-dev zlib1g-dev libzstd-dev libffi-dev liblzma-dev libbz2-dev
        nettle-dev)
  install_notice(${package} COMPONENT bundle EXCLUDE_FROM_ALL)
endforeach()
# Nettle's notice refers to these texts.
install(FILES /usr/share/common-licenses/LGPL-3 /usr/share/common-licenses/GPL-3
        DESTINATION ${documents}/licences COMPONENT bundle EXCLUDE_FROM_ALL OPTIONAL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Read, compare, replay and record cuDNN API logs")
set(CPACK_PACKAGE_DESCRIPTION "Says what failed in a cuDNN API log and why, and reissues its calls.")
set(CPACK_PACKAGE_CONTACT "The cudnnlog authors")
set(CPACK_PACKAGE_FILE_NAME cudnnlog-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_CUDNNLOG_BUILD ${PROJECT_BINARY_DIR})
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/Package.cmake)
include(CPack)
