# The programs that the tests of this folder run. Of the platform layer they use only its manifest, which makes
# their arguments and paths UTF-8, and its list of system libraries.
add_library(interlock_test_board STATIC programs/board-win32.cpp)
target_link_libraries(interlock_test_board PUBLIC interlock_platform)
_interlock_own_target(interlock_test_board)

foreach(name IN ITEMS console guestbook job)
  add_executable(interlock-test-${name} programs/${name}-win32.cpp)
  target_link_libraries(interlock-test-${name} PRIVATE interlock_test_board)
  _interlock_own_target(interlock-test-${name})
endforeach()
