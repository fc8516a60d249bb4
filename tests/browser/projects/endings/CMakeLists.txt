cmake_minimum_required(VERSION 3.25)
project(endings LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

add_test(NAME skips COMMAND sh -c "exit 77")
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME hangs COMMAND sleep 300)
set_tests_properties(hangs PROPERTIES TIMEOUT 0.2)

# The shell never gets to collect its child, which does all the work.
add_test(NAME hungry COMMAND sh -c "'${NODE}' '${CMAKE_SOURCE_DIR}/hungry.js' & wait")
set_tests_properties(hungry PROPERTIES TIMEOUT 120)
