cmake_minimum_required(VERSION 3.25)
project(crowd LANGUAGES NONE)
find_package(Interlock REQUIRED)
enable_testing()
interlock_enable()

foreach(number RANGE 1 ${JOBS} 1)
  add_test(NAME case-${number} COMMAND true)
endforeach()
add_test(NAME last COMMAND false)

# Under --stop-on-failure each of these costs an event and no process.
if(SPARE_JOBS)
  foreach(number RANGE 1 ${SPARE_JOBS} 1)
    add_test(NAME spare-${number} COMMAND true)
  endforeach()
endif()
