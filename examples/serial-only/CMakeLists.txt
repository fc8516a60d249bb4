# A price list whose tests pass one at a time and fail under `ctest -j`. It knows nothing of Interlock.
# `./dev demo` shows it failing, learns it, and runs it in parallel.
cmake_minimum_required(VERSION 3.25)
project(prices NONE)
enable_testing()

find_package(Python3 REQUIRED)
set(PRICES_PORT 18081 CACHE STRING "The loopback port that two of the tests bind")

set(tests exports imports unpacks-tea unpacks-jam unpacks-rye quotes-tea quotes-jam)
foreach(percent RANGE 5 45 5)
  list(APPEND tests discounts-${percent})
endforeach()
foreach(name IN LISTS tests)
  add_test(NAME ${name} COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/price_checks.py" ${name} ${PRICES_PORT})
endforeach()
