# Turns Interlock on for a project without editing it. `interlock enable <build>` has a tree load this file. To do
# that by hand, name it before any includes that the tree already has, since -D replaces the whole list:
#
#   cmake "-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=<prefix>/share/cmake/Interlock/InterlockInject.cmake;<others>" ...
#
# The variables INTERLOCK_STRICT, INTERLOCK_PROJECT_ID, INTERLOCK_ISOLATE and INTERLOCK_ISOLATE_KEEP stand for the
# options of interlock_enable(). INTERLOCK_POLICIES lists files of Interlock's commands to include.
include("${CMAKE_CURRENT_LIST_DIR}/Interlock.cmake")
_interlock_turn_on("${INTERLOCK_STRICT}" "${INTERLOCK_PROJECT_ID}")
_interlock_isolate_tree(INTERLOCK_ISOLATE "${INTERLOCK_ISOLATE}" "${INTERLOCK_ISOLATE_KEEP}")

if(INTERLOCK_INJECT OR "$CACHE{CMAKE_PROJECT_TOP_LEVEL_INCLUDES}" MATCHES "InterlockInject[.]cmake")
  _interlock_install_guard("${CMAKE_BINARY_DIR}" "CMAKE_PROJECT_${CMAKE_PROJECT_NAME}_INCLUDE_BEFORE")
  # The project may yet want this variable for the projects inside it.
  cmake_language(DEFER CALL _interlock_install_guard "${CMAKE_BINARY_DIR}" CMAKE_PROJECT_INCLUDE_BEFORE)
endif()

# The project gets its list back as it was before the guard, since it may pass that on to an external project.
if(INTERLOCK_INJECT AND NOT "$CACHE{CMAKE_PROJECT_TOP_LEVEL_INCLUDES}" MATCHES "InterlockInject[.]cmake")
  list(REMOVE_ITEM CMAKE_PROJECT_TOP_LEVEL_INCLUDES "${INTERLOCK_INJECT}")
endif()

foreach(_interlock_policy IN LISTS INTERLOCK_POLICIES)
  enable_testing() # Declarations are kept in this directory's test file
  list(FIND CMAKE_PROJECT_TOP_LEVEL_INCLUDES "${_interlock_policy}" _interlock_listed_at)
  if(_interlock_listed_at EQUAL -1)
    include("${_interlock_policy}" OPTIONAL RESULT_VARIABLE _interlock_included)
    if(NOT _interlock_included)
      message(FATAL_ERROR "Interlock's policy file has moved or gone:\n  ${_interlock_policy}\n"
                          "To name its new place:\n  interlock enable \"${CMAKE_BINARY_DIR}\" --policies <file>\n"
                          "To do without policies:\n  cmake -UINTERLOCK_POLICIES \"${CMAKE_BINARY_DIR}\"")
    endif()
  endif()
endforeach()
