cmake_minimum_required(VERSION 3.25)
project(renderer LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

# Each holds the GPU until a file appears in the build folder.
foreach(name bench kernels)
  add_test(NAME ${name} COMMAND sh -c "until test -e go; do sleep 0.02; done")
  set_tests_properties(${name} PROPERTIES INTERLOCK_RESOURCES host:gpu TIMEOUT 120)
endforeach()
add_test(NAME unit COMMAND true)
