# The program with another lock protocol. The test that needs it builds it.
add_executable(interlock-other-protocol EXCLUDE_FROM_ALL ../../ctest-driver/main.cpp ../../src/lease/lock_protocol.cpp)
target_compile_definitions(interlock-other-protocol PRIVATE INTERLOCK_LOCK_PROTOCOL=999)
target_link_libraries(interlock-other-protocol PRIVATE interlock_driver)
_interlock_own_target(interlock-other-protocol)
