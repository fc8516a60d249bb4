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
  set(line "include(${ours} OPTIONAL)\n")
  if(EXISTS "${file}")
    file(READ "${file}" content)
  else()
    # CTest reads the .ctest file only where there is no .cmake file.
    _interlock_quote(older "${binary}/CTestCustom.ctest")
    set(content "include(${older} OPTIONAL)")
  endif()
  string(FIND "${content}" "${line}" found)
  set(${changed} FALSE PARENT_SCOPE)
  if(found EQUAL -1)
    # Renaming never writes through a link into the sources, and another ctest never sees half a file.
    string(RANDOM LENGTH 12 draft)
    file(WRITE "${file}.${draft}" "${content}\n${line}")
    file(RENAME "${file}.${draft}" "${file}")
    set(${changed} TRUE PARENT_SCOPE)
  endif()
endfunction()
