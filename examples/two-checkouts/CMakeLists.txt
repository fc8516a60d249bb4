# A guest book whose tests assume that they have the machine to themselves: two bind a fixed port, and two
# use a fixed folder. `./dev demo` runs them from two checkouts at once, without leases and then with them.
cmake_minimum_required(VERSION 3.25)
project(guestbook NONE)

find_package(Python3 REQUIRED)
find_package(Interlock REQUIRED)
interlock_enable()

set(GUESTBOOK_PORT 18080 CACHE STRING "The loopback port that the tests bind")
set(GUESTBOOK_FOLDER /tmp/guestbook CACHE PATH "The folder that the tests fill and empty")
set(check Python3::Interpreter "${PROJECT_SOURCE_DIR}/checks.py")

foreach(name IN ITEMS serves-entries refuses-other-paths)
  interlock_add_suite(${name} COMMAND ${check} ${name} ${GUESTBOOK_PORT}
                      RESOURCES host:port:${GUESTBOOK_PORT} PARALLEL_SAFE)
endforeach()

# Ordinary tests take part too. A property says what they use.
foreach(name IN ITEMS keeps-order keeps-repeats)
  add_test(NAME ${name} COMMAND ${check} ${name} "${GUESTBOOK_FOLDER}")
  set_tests_properties(${name} PROPERTIES INTERLOCK_RESOURCES host:guestbook-folder)
endforeach()
