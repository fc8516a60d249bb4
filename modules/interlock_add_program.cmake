# interlock_add_program(<name> [OWNER <who>])
#
# Declares program:<name>, which jobs name with PROGRAM. It appears in the catalog and orders nothing.
function(interlock_add_program)
  _interlock_declare(program "${ARGC}")
endfunction()
