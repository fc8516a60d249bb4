file(GLOB_RECURSE parts CONFIGURE_DEPENDS src/*.js styles/*.css)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/viewer_page.cpp")

add_custom_command(
  OUTPUT "${generated}" "${CMAKE_CURRENT_BINARY_DIR}/tools.html"
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT_DIR=${CMAKE_CURRENT_BINARY_DIR}" -P "${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake"
  DEPENDS Embed.cmake page.html viewer_page.cpp.in ${parts}
  COMMENT "Assembling the viewer"
  VERBATIM)

add_library(interlock_viewer STATIC "${generated}")
target_include_directories(interlock_viewer PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
_interlock_own_target(interlock_viewer)
