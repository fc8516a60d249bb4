# Tests with real processes that run on every platform. The end-to-end tests need Linux.
add_executable(interlock-actor actor.cpp)
target_link_libraries(interlock-actor PRIVATE interlock_supervise)
_interlock_own_target(interlock-actor)

add_executable(interlock-portable-tests exec_test.cpp files_test.cpp heartbeat_test.cpp lease_test.cpp
                                        ledger_seeds_test.cpp process_test.cpp stage.cpp)
target_include_directories(interlock-portable-tests PRIVATE ../unit)
target_compile_definitions(interlock-portable-tests PRIVATE ACTOR_PROGRAM="$<TARGET_FILE:interlock-actor>"
                                                            INTERLOCK_PROGRAM="$<TARGET_FILE:interlock>")
target_compile_definitions(interlock-portable-tests
                           PRIVATE LEDGER_SEEDS="${PROJECT_SOURCE_DIR}/tests/fuzz/corpus/ledger")
target_link_libraries(interlock-portable-tests PRIVATE interlock_supervise Catch2::Catch2WithMain)
add_dependencies(interlock-portable-tests interlock interlock-actor)

if(WIN32)
  add_executable(interlock-keyboard keyboard-win32.cpp)
  target_link_libraries(interlock-keyboard PRIVATE interlock_platform)
  _interlock_own_target(interlock-keyboard)
  target_sources(interlock-portable-tests PRIVATE windows_test-win32.cpp)
  add_dependencies(interlock-portable-tests interlock-keyboard)
endif()

_interlock_own_target(interlock-portable-tests)
add_test(NAME portable COMMAND interlock-portable-tests)
