cmake_minimum_required(VERSION 3.25)
project(sharded LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

# Every shard runs the setup, and then two tests that need the same device.
interlock_add_tool(setup COMMAND echo "setting up" PARALLEL_SAFE)
foreach(name a b c d)
  add_test(NAME ${name} COMMAND sh -c "sleep 0.6 && echo output of ${name} && test ${name} != d -o -e go")
  set_tests_properties(${name} PROPERTIES INTERLOCK_DEPENDS_ON setup INTERLOCK_RESOURCES host:device)
endforeach()
