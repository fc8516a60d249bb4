# interlock_adopt_suite(<name> [TESTS <test>...] [MATCHING <regex>] [LABELED <label>...]
#                       [TARGETS <target>...] [<policy keyword>...])
#
# Gives a policy to the tests that any of the selectors picks, also those discovered at test time.
# Depending on suite:<name> means depending on all of them.
function(interlock_adopt_suite)
  _interlock_declare(adoption "${ARGC}")
endfunction()
