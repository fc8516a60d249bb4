# Turns Interlock on for a project without editing it:
#
#   cmake -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=<prefix>/share/cmake/Interlock/InterlockInject.cmake ...
#
# The variables INTERLOCK_STRICT, INTERLOCK_PROJECT_ID, INTERLOCK_ISOLATE and INTERLOCK_ISOLATE_KEEP stand for the
# options of interlock_enable().
include("${CMAKE_CURRENT_LIST_DIR}/Interlock.cmake")
_interlock_turn_on("${INTERLOCK_STRICT}" "${INTERLOCK_PROJECT_ID}")
_interlock_isolate_tree(INTERLOCK_ISOLATE "${INTERLOCK_ISOLATE}" "${INTERLOCK_ISOLATE_KEEP}")
