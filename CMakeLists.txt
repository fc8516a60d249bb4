cmake_minimum_required(VERSION 3.25)
project(
  Interlock
  VERSION 0.1.0
  DESCRIPTION "Cross-process leases and evidence for CTest"
  LANGUAGES CXX)

option(INTERLOCK_STATIC_LAUNCHER "Link the launcher statically; sanitizers need this off" ON)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(viewer)
add_subdirectory(src)
add_subdirectory(ctest-driver)
add_subdirectory(modules)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build Interlock's tests" ON)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
