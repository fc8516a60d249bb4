# interlock_enable([STRICT] [PROJECT_ID <id>] [ISOLATE <kind>...] [ISOLATE_KEEP <path>...])
#
# Turns Interlock on for the whole build tree, and testing for this directory and those below it.
#
# STRICT        Treats ordinary tests as declared: each runs alone unless it is PARALLEL_SAFE.
# PROJECT_ID    The name by which checkouts know that they are one project. Default: the top project() name.
# ISOLATE       network, temp, both of them or none, for each job that has no ISOLATE of its own.
# ISOLATE_KEEP  Paths in the temp folders that every isolated job still sees.
#
# It is a macro because enable_testing() does nothing inside a function.
macro(interlock_enable)
  enable_testing()
  _interlock_read_enable_options(${ARGV})
endmacro()

# Checks the options of interlock_enable() and applies them.
function(_interlock_read_enable_options)
  cmake_parse_arguments(PARSE_ARGV 0 arg "STRICT" "PROJECT_ID" "ISOLATE;ISOLATE_KEEP")
  set(is_first TRUE)
  foreach(unknown IN LISTS arg_UNPARSED_ARGUMENTS)
    # Other words are likely the values of an unknown keyword.
    if(is_first OR unknown MATCHES "^[A-Z_]+$")
      message(SEND_ERROR "interlock_enable: unknown keyword '${unknown}'. It takes STRICT, PROJECT_ID <id>, "
                         "ISOLATE <kind>... and ISOLATE_KEEP <path>...")
    endif()
    set(is_first FALSE)
  endforeach()
  foreach(keyword IN LISTS arg_KEYWORDS_MISSING_VALUES)
    message(SEND_ERROR "interlock_enable: ${keyword} needs a value.")
  endforeach()
  _interlock_turn_on("${arg_STRICT}" "${arg_PROJECT_ID}")
  _interlock_isolate_tree("interlock_enable: ISOLATE" "${arg_ISOLATE}" "${arg_ISOLATE_KEEP}")
endfunction()
