# Used both while configuring and inside ctest.

# Sets <variable> to the text as one quoted CMake argument.
function(_interlock_quote variable text)
  string(REGEX REPLACE "([\\\\\"$])" "\\\\\\1" text "${text}")
  set(${variable} "\"${text}\"" PARENT_SCOPE)
endfunction()

# Makes the CTestCustom.cmake in <binary> include the custom.cmake in <folder>, keeping the project's own
# settings. Sets <changed> to whether it did not yet.
function(_interlock_extend_ctest_custom binary folder changed)
  set(file "${binary}/CTestCustom.cmake")
  _interlock_quote(ours "${folder}/custom.cmake")
  # Ours has to come after the project's settings, even if those end with return().
  string(
    CONCAT lines
           "if(NOT _interlock_in_custom)\n"
           "  set(_interlock_in_custom TRUE)\n"
           [[  include("${CMAKE_CURRENT_LIST_FILE}")]]
           "\n"
           "  unset(_interlock_in_custom)\n"
           "  include(${ours} OPTIONAL)\n"
           "  return()\n"
           "endif()\n")
  if(EXISTS "${file}")
    file(READ "${file}" content)
  else()
    # CTest reads the .ctest file only where there is no .cmake file.
    _interlock_quote(older "${binary}/CTestCustom.ctest")
    set(content "include(${older} OPTIONAL)")
  endif()
  string(FIND "${content}" "${lines}" found)
  set(${changed} FALSE PARENT_SCOPE)
  if(found EQUAL -1)
    # Renaming never writes through a link into the sources, and another ctest never sees half a file.
    string(RANDOM LENGTH 12 draft)
    string(ASCII 239 187 191 byte_order_mark)
    string(REGEX REPLACE "^${byte_order_mark}" "" content "${content}")
    file(WRITE "${file}.${draft}" "${lines}${content}\n")
    file(RENAME "${file}.${draft}" "${file}")
    set(${changed} TRUE PARENT_SCOPE)
  endif()
endfunction()
