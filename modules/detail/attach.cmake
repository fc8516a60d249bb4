# Attaches the test-time hook to a build tree, once the project has finished configuring.

# Records the options, and on the first call schedules the work for the end of the top directory.
function(_interlock_turn_on strict project_id)
  if(strict)
    set_property(GLOBAL PROPERTY _INTERLOCK_STRICT TRUE)
  endif()
  get_property(earlier_id GLOBAL PROPERTY _INTERLOCK_PROJECT_ID)
  if("${earlier_id}" STREQUAL "")
    set_property(GLOBAL PROPERTY _INTERLOCK_PROJECT_ID "${project_id}")
  endif()
  get_property(enabled GLOBAL PROPERTY _INTERLOCK_ENABLED)
  if(NOT enabled)
    set_property(GLOBAL PROPERTY _INTERLOCK_ENABLED TRUE)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _interlock_attach_last 0)
  endif()
endfunction()

# Lets the project's own deferred calls go first. The bound ends a stand-off with another such call.
function(_interlock_attach_last round)
  cmake_language(DEFER GET_CALL_IDS pending)
  if(NOT pending STREQUAL "" AND round LESS 32)
    math(EXPR round "${round} + 1")
    cmake_language(EVAL CODE "cmake_language(DEFER CALL _interlock_attach_last ${round})")
    return()
  endif()
  set(folder "${CMAKE_BINARY_DIR}/CMakeFiles/Interlock")
  _interlock_write_tree_files("${folder}")
  _interlock_attach_directory("${CMAKE_SOURCE_DIR}" "${folder}")
  _interlock_ask_for_code_model()
endfunction()

# Sets <variable> to the text as one quoted CMake argument.
function(_interlock_quote variable text)
  string(REGEX REPLACE "([\\\\\"$])" "\\\\\\1" text "${text}")
  set(${variable} "\"${text}\"" PARENT_SCOPE)
endfunction()

# Writes what each directory's test file and CTestCustom.cmake include.
function(_interlock_write_tree_files folder)
  foreach(property IN ITEMS EXECUTABLE PROJECT_ID STRICT DECLARATIONS HELD_BACK)
    get_property(tree_${property} GLOBAL PROPERTY _INTERLOCK_${property})
  endforeach()
  if("${tree_PROJECT_ID}" STREQUAL "")
    set(tree_PROJECT_ID "${CMAKE_PROJECT_NAME}")
  endif()
  string(MD5 key "${CMAKE_BINARY_DIR}")
  _interlock_quote(hook "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ctest_hook.cmake")
  _interlock_quote(custom "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ctest_custom.cmake")
  _interlock_quote(program "${tree_EXECUTABLE}")
  _interlock_quote(build "${CMAKE_BINARY_DIR}")
  _interlock_quote(source "${CMAKE_SOURCE_DIR}")
  _interlock_quote(project "${tree_PROJECT_ID}")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/tree.cmake.in" "${folder}/tree.cmake" @ONLY)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/custom.cmake.in" "${folder}/custom.cmake" @ONLY)
endfunction()

# ctest may start in any directory, so each one loads the hook before anything else.
function(_interlock_attach_directory directory folder)
  get_property(single DIRECTORY "${directory}" PROPERTY TEST_INCLUDE_FILE)
  get_property(several DIRECTORY "${directory}" PROPERTY TEST_INCLUDE_FILES)
  set_property(DIRECTORY "${directory}" PROPERTY TEST_INCLUDE_FILE)
  set_property(DIRECTORY "${directory}" PROPERTY TEST_INCLUDE_FILES "${folder}/tree.cmake" ${single} ${several})

  get_property(binary DIRECTORY "${directory}" PROPERTY BINARY_DIR)
  _interlock_extend_ctest_custom("${binary}" "${folder}")

  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  list(REMOVE_DUPLICATES children)
  foreach(child IN LISTS children)
    _interlock_attach_directory("${child}" "${folder}")
  endforeach()
endfunction()

# Adds the command that finishes the evidence, keeping the project's own settings.
function(_interlock_extend_ctest_custom binary folder)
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
  if(found EQUAL -1)
    file(REMOVE "${file}") # It may be a link into the sources.
    file(WRITE "${file}" "${content}\n${line}")
  endif()
endfunction()

# The catalog's targets and sources come from the File API.
function(_interlock_ask_for_code_model)
  set(query "${CMAKE_BINARY_DIR}/.cmake/api/v1/query/client-interlock/codemodel-v2")
  if(COMMAND cmake_file_api)
    cmake_file_api(QUERY API_VERSION 1 CODEMODEL 2)
  elseif(NOT EXISTS "${query}")
    # Before 3.27 only the next configure answers. A glob that is already stale makes the build run one.
    file(GLOB unused CONFIGURE_DEPENDS "${query}*")
  endif()
  file(WRITE "${query}" "")
endfunction()
