cmake_minimum_required(VERSION 3.25)
project(shop LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

# A setup shares its sandbox only if it leaves something there.
string(MD5 checkout "${CMAKE_BINARY_DIR}")
add_test(NAME seed COMMAND touch /tmp/interlock-seed-${checkout})
add_test(NAME query COMMAND rm /tmp/interlock-seed-${checkout})
set_tests_properties(seed PROPERTIES FIXTURES_SETUP data INTERLOCK_ISOLATE "network;temp")
set_tests_properties(query PROPERTIES FIXTURES_REQUIRED data INTERLOCK_ISOLATE "network;temp")

add_test(NAME listen COMMAND true)
add_test(NAME unpack COMMAND true)
add_test(NAME plain COMMAND true)
set_tests_properties(listen PROPERTIES INTERLOCK_ISOLATE network)
set_tests_properties(unpack PROPERTIES INTERLOCK_ISOLATE temp)
