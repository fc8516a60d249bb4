# What find_package(Interlock) loads.
include("${CMAKE_CURRENT_LIST_DIR}/Interlock.cmake")
