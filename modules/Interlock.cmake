# Defines Interlock's commands. Whoever includes this may first set INTERLOCK_EXECUTABLE to the program to
# use; by default it is the one installed beside these modules.
include_guard(GLOBAL)

if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "Interlock needs CMake 3.25 or later; this is ${CMAKE_VERSION}.")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.25)
if(POLICY CMP0174)
  cmake_policy(SET CMP0174 NEW) # A keyword without its value gets our message alone
endif()

block()
  if(NOT INTERLOCK_EXECUTABLE)
    cmake_path(SET INTERLOCK_EXECUTABLE NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../../bin/interlock")
    if(CMAKE_HOST_WIN32)
      string(APPEND INTERLOCK_EXECUTABLE .exe)
    endif()
  endif()
  set_property(GLOBAL PROPERTY _INTERLOCK_EXECUTABLE "${INTERLOCK_EXECUTABLE}")
endblock()

include("${CMAKE_CURRENT_LIST_DIR}/detail/attach.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/declare.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/install_guard.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/interlock_add_program.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/interlock_add_resource.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/interlock_add_service.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/interlock_add_suite.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/interlock_add_tool.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/interlock_adopt_suite.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/interlock_enable.cmake")

cmake_policy(POP)
