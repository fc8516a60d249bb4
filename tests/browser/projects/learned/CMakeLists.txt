cmake_minimum_required(VERSION 3.25)
project(archive LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

add_test(NAME pack COMMAND true)
add_test(NAME unpack COMMAND true)
add_test(NAME newcomer COMMAND true)
