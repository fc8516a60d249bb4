# Runs inside ctest as it reads its test files. It records each statement, and after the last file lets
# the driver say what to add. _interlock_program names the driver.
#
# A record is its command, its number of arguments, ctest's real working directory if that matters, and at
# least eight arguments. The separator between these fields is random, so arguments may hold any text.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25)
if(POLICY CMP0152)
  cmake_policy(SET CMP0152 NEW)
endif()

# Runs the driver and evaluates the code that it prints.
macro(_interlock_drive)
  execute_process(
    COMMAND "${_interlock_program}" ${ARGV}
    OUTPUT_VARIABLE _interlock_code
    RESULT_VARIABLE _interlock_status
    ENCODING UTF8)
  if(NOT _interlock_status MATCHES "^[0-9]+$")
    message(FATAL_ERROR "Interlock cannot run ${_interlock_program}: ${_interlock_status}. Is it built?")
  elseif(NOT _interlock_status EQUAL 0)
    message(FATAL_ERROR "Interlock started no test, for the reason above.")
  endif()
  cmake_language(EVAL CODE "${_interlock_code}")
endmacro()

include("${CMAKE_CURRENT_LIST_DIR}/extend_custom.cmake")

# Sets the separator _il, _interlock_mode, _interlock_recording_file, _interlock_first_folder, and
# _interlock_native, which says that CTest gets the tests as they are.
_interlock_drive(__begin "${CMAKE_VERSION}")

# The two below read their caller's ARGV<n>, which they inherit by taking no arguments.

# Records the arguments after the eighth.
function(_interlock_record_rest)
  math(EXPR last "${_interlock_count} - 1")
  foreach(index RANGE 8 ${last})
    set_property(GLOBAL APPEND_STRING PROPERTY _INTERLOCK_RECORDING "${ARGV${index}}${_il}")
  endforeach()
endfunction()

# Sets _interlock_private to the indexes of the private properties' names and values.
function(_interlock_find_private)
  set(private "")
  set(name 0)
  while(name LESS _interlock_count AND NOT ARGV${name} STREQUAL "PROPERTIES")
    math(EXPR name "${name} + 1")
  endwhile()
  math(EXPR value "${name} + 2")
  while(value LESS _interlock_count)
    math(EXPR name "${value} - 1")
    if(ARGV${name} MATCHES "^_INTERLOCK_")
      list(APPEND private ${name} ${value})
    endif()
    math(EXPR value "${value} + 2")
  endwhile()
  set(_interlock_private "${private}" PARENT_SCOPE)
endfunction()

# Defines a macro that calls CTest's own command with its caller's arguments, but for the private ones.
# Only code that names each argument keeps them all as they are. CMake is slow to evaluate code and never
# frees what that takes, so all calls of one shape share a macro.
function(_interlock_define_forwarder forwarder command count private)
  set(arguments "")
  set(index 0)
  while(index LESS count)
    if(NOT index IN_LIST private)
      string(APPEND arguments " \"\${ARGV${index}}\"")
    endif()
    math(EXPR index "${index} + 1")
  endwhile()
  cmake_language(EVAL CODE "macro([[${forwarder}]])\n_${command}(${arguments})\nendmacro()")
endfunction()

# Overrides a command with one that records its arguments. It runs for every test, so it is kept short.
# If CTest gets the tests as they are, it passes them on, but for the jobs that may not be wanted.
function(_interlock_record_command command)
  set(forward "")
  if(_interlock_native AND NOT command MATCHES "^_")
    set(find_private "")
    if(command STREQUAL "set_tests_properties")
      set(find_private
          [[if(ARGV MATCHES "_INTERLOCK_")
              set(_interlock_count ${ARGC})
              _interlock_find_private()
            endif()]])
    endif()
    # A test that names an item needs its command filled in. The later ones wait too, to keep their order.
    set(wait_for_items "")
    if(command STREQUAL "add_test" AND _interlock_mode STREQUAL "memcheck")
      set(wait_for_items
          [[get_property(waiting GLOBAL PROPERTY _INTERLOCK_WAITING_FOR_ITEMS)
            if(waiting OR ARGV MATCHES "@interlock:")
              set_property(GLOBAL PROPERTY _INTERLOCK_WAITING_FOR_ITEMS TRUE)
              return()
            endif()]])
    endif()
    string(
      CONFIGURE
        [[string(MD5 key "${ARGV0}")
          get_property(held_back GLOBAL PROPERTY _INTERLOCK_HELD_BACK_${key})
          if(held_back)
            return()
          endif()
          @wait_for_items@
          @find_private@
          set(forwarder "_interlock_@command@_${ARGC}_${_interlock_private}")
          if(NOT COMMAND "${forwarder}")
            _interlock_define_forwarder("${forwarder}" @command@ ${ARGC} "${_interlock_private}")
          endif()
          cmake_language(CALL "${forwarder}")]]
        forward
      @ONLY)
  endif()
  # An include()d test file leaves the working directory as it is, so the current file does not tell it.
  set(look "")
  set(directory "")
  if(command MATCHES "add_test|directory")
    set(look "file(REAL_PATH . directory BASE_DIRECTORY .)")
    set(directory "\${directory}")
  endif()
  set(fields "${command}${_il}\${ARGC}${_il}${directory}${_il}")
  foreach(index RANGE 7)
    string(APPEND fields "\${ARGV${index}}${_il}")
  endforeach()
  cmake_language(
    EVAL CODE "
    function(${command})
      ${look}
      set_property(GLOBAL APPEND_STRING PROPERTY _INTERLOCK_RECORDING \"${fields}\")
      if(ARGC GREATER 8)
        set(_interlock_count \${ARGC})
        _interlock_record_rest()
      endif()
      ${forward}
    endfunction()")
endfunction()

foreach(_interlock_name IN ITEMS add_test set_tests_properties set_directory_properties _interlock_note)
  _interlock_record_command(${_interlock_name})
endforeach()

if(COMMAND discover_tests)
  # CTest's own would add tests behind the hook's back, so the driver runs the discovery.
  function(discover_tests)
    set(words "")
    math(EXPR last "${ARGC} - 1")
    foreach(index RANGE ${last})
      string(HEX "${ARGV${index}}" word)
      list(APPEND words "x${word}")
    endforeach()
    _interlock_drive(__discover ${words})
  endfunction()
endif()

# Notes an enabled build tree. A superbuild has several.
function(_interlock_add_tree build source project strict declarations held_back)
  _interlock_note(tree "${build}" "${source}" "${project}" "${strict}" "${declarations}")
  foreach(key IN LISTS held_back)
    set_property(GLOBAL PROPERTY _INTERLOCK_HELD_BACK_${key} TRUE)
  endforeach()
endfunction()

# A project can replace CTestCustom.cmake after configuring, with file(GENERATE) or as it builds. This ctest
# has read that file already, so it is mended for the next, and read here for the tests that it ignores.
function(_interlock_mend_ctest_custom build)
  _interlock_extend_ctest_custom("${_interlock_first_folder}" "${build}/CMakeFiles/Interlock" changed)
  if(changed)
    include("${_interlock_first_folder}/CTestCustom.cmake")
    _interlock_note(custom-was-replaced)
  endif()
endfunction()

# CMake sets CMAKE_CURRENT_LIST_DIR on entering and leaving each file, and no file is current at the end.
function(_interlock_on_file variable access value)
  if(NOT access MATCHES "MODIFIED|REMOVED")
    return()
  endif()
  if(CMAKE_CURRENT_LIST_FILE MATCHES "(^|/)(CTestTestfile\\.cmake|DartTestfile\\.txt)$")
    _interlock_note(folder "${value}")
  elseif("${CMAKE_CURRENT_LIST_FILE}" STREQUAL "" AND NOT _interlock_ended)
    set(_interlock_ended TRUE)
    set(_interlock_ended TRUE PARENT_SCOPE)
    _interlock_note(end "${CMAKE_VERSION}" "${CTEST_CONFIGURATION_TYPE}" "${CTEST_RESOURCE_SPEC_FILE}")
    get_property(recording GLOBAL PROPERTY _INTERLOCK_RECORDING)
    set_property(GLOBAL PROPERTY _INTERLOCK_RECORDING "")
    file(WRITE "${_interlock_recording_file}" "${_il}\n${recording}")
    _interlock_drive(__load ${_interlock_mode} "${_interlock_recording_file}")
    get_property(recording GLOBAL PROPERTY _INTERLOCK_RECORDING)
    if(recording MATCHES "add_test")
      message(FATAL_ERROR "A test file overrides add_test(), so Interlock cannot hand the tests to CTest.")
    endif()
  endif()
endfunction()

variable_watch(CMAKE_CURRENT_LIST_DIR _interlock_on_file)
cmake_policy(POP)
