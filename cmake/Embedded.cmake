# What FetchContent and add_subdirectory() get. Interlock is a tool that tests run under, not a library that
# they link, so it is built in a tree of its own while the project configures. The project's flags, sanitizers,
# standard and libraries never reach it, and the project gains no target, test, install rule or language.
#
# INTERLOCK_EXECUTABLE  An installed or built <prefix>/bin/interlock to use instead. A cross build needs it.
# INTERLOCK_CMAKE_ARGS  More options for configuring Interlock's own tree.

# Runs cmake. Its output is shown only if it fails.
function(_interlock_run_cmake action)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env --unset=CXXFLAGS --unset=LDFLAGS "${CMAKE_COMMAND}" ${arg_UNPARSED_ARGUMENTS}
    OUTPUT_VARIABLE output
    ERROR_VARIABLE output
    RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(NOTICE "${output}")
    message(FATAL_ERROR "Interlock did not ${action}, for the reason above. To use a copy that is already built, "
                        "pass -DINTERLOCK_EXECUTABLE=<prefix>/bin/interlock.")
  endif()
endfunction()

# Configures <folder> afresh unless it already has these options. A cache cannot follow a new generator or compiler.
function(_interlock_configure_apart folder)
  string(REPLACE " Multi-Config" "" generator "${CMAKE_GENERATOR}")
  set(options -S "${CMAKE_CURRENT_SOURCE_DIR}" -B "${folder}" -G "${generator}"
              -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON -DBUILD_TESTING=OFF)
  foreach(name IN ITEMS CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_MAKE_PROGRAM CMAKE_PREFIX_PATH)
    if(${name})
      string(REPLACE ";" "\\;" value "${${name}}")
      list(APPEND options "-D${name}=${value}")
    endif()
  endforeach()
  string(MD5 key "${options};${INTERLOCK_CMAKE_ARGS}")
  set(stamp "${folder}/CMakeFiles/configured-${key}")
  if(NOT EXISTS "${stamp}")
    message(STATUS "Building Interlock in ${folder}. The first time takes a few minutes.")
    _interlock_run_cmake(configure --fresh ${options} ${INTERLOCK_CMAKE_ARGS})
    file(TOUCH "${stamp}")
  endif()
endfunction()

# Brings the optimised build in <folder> up to date.
function(_interlock_build_apart folder)
  _interlock_configure_apart("${folder}")
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  if(DEFINED ENV{CMAKE_BUILD_PARALLEL_LEVEL})
    set(cores "$ENV{CMAKE_BUILD_PARALLEL_LEVEL}")
  endif()
  _interlock_run_cmake(build --build "${folder}" --config Release --parallel ${cores})

  # A newer submodule must make the project configure again.
  file(GLOB_RECURSE sources ctest-driver/* modules/* src/* viewer/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
endfunction()

if(INTERLOCK_EXECUTABLE)
  file(REAL_PATH "${INTERLOCK_EXECUTABLE}" program)
  cmake_path(SET modules NORMALIZE "${program}/../../share/cmake/Interlock")
  if(NOT EXISTS "${program}" OR NOT EXISTS "${modules}/Interlock.cmake")
    message(FATAL_ERROR "INTERLOCK_EXECUTABLE is '${INTERLOCK_EXECUTABLE}', which is not the bin/interlock of an "
                        "installation or a build tree of Interlock.")
  endif()
elseif(CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "This is a cross build, and Interlock runs beside ctest on the host. Build it for the host:\n"
                      "  cmake -S ${CMAKE_CURRENT_SOURCE_DIR} --preset release -B <folder>\n"
                      "  cmake --build <folder>\n"
                      "Then configure this project with -DINTERLOCK_EXECUTABLE=<folder>/bin/interlock.")
else()
  _interlock_build_apart("${CMAKE_CURRENT_BINARY_DIR}/host")
  set(modules "${CMAKE_CURRENT_BINARY_DIR}/host/share/cmake/Interlock")
endif()

# The modules come from beside the program, so that the two are of one version.
include("${modules}/Interlock.cmake")
