add_executable(interlock main.cpp verbs/verb.cpp)
target_sources(interlock PRIVATE verbs/evidence_choice.cpp verbs/explain.cpp verbs/export.cpp verbs/merge.cpp
                                 verbs/view.cpp)
target_include_directories(interlock PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(interlock PRIVATE INTERLOCK_VERSION="${PROJECT_VERSION}")
target_link_libraries(interlock PRIVATE interlock_catalog interlock_report CLI11::CLI11)
set_target_properties(interlock PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${Interlock_BINARY_DIR}/bin>")
_interlock_own_target(interlock)
