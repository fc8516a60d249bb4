# interlock_add_tool(<name> COMMAND <command> [<argument>...] [ALL] [OUTPUTS <path>...] [<policy keyword>...])
#
# Declares the job tool:<name>, which runs only when it is selected or another job depends on it.
#
# ALL      It always runs, like a suite.
# OUTPUTS  Files, relative to this source directory, that must exist afterwards. The tool then runs alone,
#          unless it is PARALLEL_SAFE, which it may be if all lie in the build tree.
function(interlock_add_tool)
  _interlock_declare(tool "${ARGC}")
endfunction()
