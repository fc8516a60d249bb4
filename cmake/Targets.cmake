# Gives one of Interlock's own targets the language level and warnings.
function(_interlock_own_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
endfunction()

# Declares the library of one folder under src/.
function(_interlock_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(interlock_${name} STATIC ${arg_SOURCES})
  target_include_directories(interlock_${name} PUBLIC "${Interlock_SOURCE_DIR}/src")
  target_link_libraries(interlock_${name} PUBLIC ${arg_USES})
  _interlock_own_target(interlock_${name})
endfunction()
