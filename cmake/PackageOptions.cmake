# cpack reads this once for each kind of package. A package of the sources installs no project.
if(CPACK_INSTALL_CMAKE_PROJECTS AND NOT CPACK_GENERATOR STREQUAL "DEB")
  list(APPEND CPACK_INSTALLED_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}/archive" .)
  if(CPACK_GENERATOR STREQUAL "TGZ")
    set(CPACK_POST_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/RepackArchive.cmake")
  endif()
endif()
