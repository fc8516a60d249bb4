# interlock_add_suite(<name> COMMAND <command> [<argument>...] [<policy keyword>...])
#
# Declares the job suite:<name>, which plain ctest runs. COMMAND takes whatever add_test(NAME) takes.
# The job runs alone on the machine unless it is PARALLEL_SAFE.
function(interlock_add_suite)
  _interlock_declare(suite "${ARGC}")
endfunction()
