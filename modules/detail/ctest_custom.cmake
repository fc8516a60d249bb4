# Runs inside ctest as part of CTestCustom.cmake. It has the driver, which _interlock_program names, finish
# the evidence before ctest returns, and tells it which tests the project has CTest ignore.
string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" _interlock_finish "${_interlock_program}")
foreach(_interlock_list IN ITEMS CTEST_CUSTOM_POST_TEST CTEST_CUSTOM_POST_MEMCHECK)
  if(NOT "${${_interlock_list}}" MATCHES "\" __finish")
    set(${_interlock_list} "\"${_interlock_finish}\" __finish;${${_interlock_list}}")
  endif()
endforeach()
set(ENV{INTERLOCK_IGNORED_TESTS} "${CTEST_CUSTOM_TESTS_IGNORE}")

# Each ctest_test() of a script or a dashboard reads CTEST_TEST_TIMEOUT just before it loads the tests, which is
# the moment to pass on the variables that it obeys.
unset(ENV{INTERLOCK_TEST_STEP})
if(NOT COMMAND _interlock_on_test_step)
  # The watch's callback.
  function(_interlock_on_test_step variable access)
    if(NOT access MATCHES "READ_ACCESS")
      return()
    endif()
    set(lines "step\n")
    foreach(name CTEST_TEST_TIMEOUT CTEST_RESOURCE_SPEC_FILE CTEST_PRESET CTEST_TEST_PRESET CTEST_TIME_LIMIT)
      if(DEFINED ${name})
        string(APPEND lines "${name}=${${name}}\n")
      endif()
    endforeach()
    set(ENV{INTERLOCK_TEST_STEP} "${lines}")
  endfunction()
  variable_watch(CTEST_TEST_TIMEOUT _interlock_on_test_step)
endif()
