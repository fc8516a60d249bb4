# The build tree has the installed layout, so the program and the modules find each other in both.
set(folder "${Interlock_BINARY_DIR}/share/cmake/Interlock")
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cmake *.cmake.in)
foreach(module IN LISTS modules)
  configure_file("${module}" "${folder}/${module}" COPYONLY)
endforeach()
