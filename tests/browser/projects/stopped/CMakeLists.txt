cmake_minimum_required(VERSION 3.25)
project(stopped LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

# With one slot, the failure comes before any prerequisite has started.
add_test(NAME broken COMMAND false)
foreach(number RANGE 1 5)
  add_test(NAME setup-${number} COMMAND true)
  add_test(NAME user-${number} COMMAND true)
  set_tests_properties(setup-${number} PROPERTIES DEPENDS broken)
  set_tests_properties(user-${number} PROPERTIES INTERLOCK_DEPENDS_ON setup-${number})
endforeach()
