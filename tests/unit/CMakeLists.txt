file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(interlock-unit-tests ${sources})
target_link_libraries(interlock-unit-tests PRIVATE interlock_driver Catch2::Catch2WithMain)
_interlock_own_target(interlock-unit-tests)
add_test(NAME unit COMMAND interlock-unit-tests
                           "$<$<PLATFORM_ID:Windows>:~[dates-folders]~[deletes-open-files]~[runs-cmake]>"
         COMMAND_EXPAND_LISTS)
