cmake_minimum_required(VERSION 3.25)
project(shop LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

add_custom_target(manual SOURCES manual.txt COMMENT "The manual needs no building")

interlock_add_program(storefront OWNER web-team)
interlock_add_service(
  database
  COMMAND sh -c "echo ready && exec sleep 300"
  READY_OUTPUT ready
  RESOURCES workspace:database)
interlock_add_tool(
  seed
  COMMAND sleep 0.2
  DEPENDS_ON database
  PARALLEL_SAFE)
interlock_add_suite(
  checkout
  COMMAND sleep 0.2
  DEPENDS_ON seed
  PROGRAM storefront
  VERSION 2.1
  DESCRIPTION "Buys one of everything")

# Each ends only once the other has begun, so they always overlap.
add_test(NAME left COMMAND sh -c "touch left && sleep 0.2 && until test -e right; do sleep 0.02; done")
add_test(NAME right COMMAND sh -c "touch right && sleep 0.2 && until test -e left; do sleep 0.02; done")
set_tests_properties(left right PROPERTIES INTERLOCK_SHARED_RESOURCES workspace:cache TIMEOUT 60)
