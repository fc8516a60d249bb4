# Runs inside ctest as part of CTestCustom.cmake. It has the driver, which _interlock_program names, finish
# the evidence before ctest returns, and tells it which tests the project has CTest ignore.
string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" _interlock_finish "${_interlock_program}")
foreach(_interlock_list IN ITEMS CTEST_CUSTOM_POST_TEST CTEST_CUSTOM_POST_MEMCHECK)
  if(NOT "${${_interlock_list}}" MATCHES "\" __finish")
    set(${_interlock_list} "\"${_interlock_finish}\" __finish;${${_interlock_list}}")
  endif()
endforeach()
set(ENV{INTERLOCK_IGNORED_TESTS} "${CTEST_CUSTOM_TESTS_IGNORE}")
