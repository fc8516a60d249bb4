cmake_minimum_required(VERSION 3.25)

if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  include(cmake/Embedded.cmake)
  return()
endif()

project(
  Interlock
  VERSION 0.2.0
  DESCRIPTION "Cross-process leases and evidence for CTest"
  LANGUAGES CXX)

if(NOT CMAKE_SYSTEM_NAME MATCHES "^(Linux|Windows)$")
  message(FATAL_ERROR "Interlock has no platform layer for ${CMAKE_SYSTEM_NAME}, so it could not keep its promises "
                      "about locks and process trees there. It builds for Linux and Windows.")
endif()

option(BUILD_TESTING "Build Interlock's tests" ON)
option(INTERLOCK_STATIC_LAUNCHER "Link the launcher statically; sanitizers need this off" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  message(STATUS "No build type, so Interlock is not optimised. For real use: cmake --workflow --preset release")
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(viewer)
add_subdirectory(src)
add_subdirectory(ctest-driver)
add_subdirectory(modules)

include(cmake/Install.cmake)
include(cmake/Packages.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
