# CPack reads this for each kind of package. The .deb depends on the system's libraries instead.
if(CPACK_GENERATOR STREQUAL TGZ)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${CPACK_CUDNNLOG_BUILD} cudnnlog bundle /)
endif()
