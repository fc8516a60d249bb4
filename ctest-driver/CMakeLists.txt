# All of the program but main(), so that tests and fuzzers can link it.
add_library(
  interlock_driver STATIC
  hook/added_labels.cpp
  hook/ctest_options.cpp
  hook/describe_run.cpp
  hook/discovery.cpp
  hook/hook_commands.cpp
  hook/job_selection.cpp
  hook/launched_form.cpp
  hook/native_exclusion.cpp
  hook/native_form.cpp
  hook/planned_run.cpp
  hook/presets.cpp
  hook/run_request.cpp
  hook/test_rules.cpp
  run/chronicle.cpp
  run/coordinator.cpp
  run/dispatcher.cpp
  run/dispatcher_end.cpp
  run/dispatcher_start.cpp
  run/durations.cpp
  run/guardian.cpp
  run/guardian_pool.cpp
  run/guardian_protocol.cpp
  run/job_environment.cpp
  run/launch.cpp
  run/lease_terms.cpp
  run/missing_programs.cpp
  run/outcome.cpp
  run/progress.cpp
  run/run_token.cpp
  run/self_check.cpp
  run/settings.cpp
  run/start_order.cpp
  run/sole_lease.cpp
  run/verdict.cpp
  run/warden.cpp
  run/whole_run.cpp
  slurm/follow.cpp
  slurm/job_array.cpp
  slurm/slurm_run.cpp
  tree/adoption.cpp
  tree/build_tree.cpp
  tree/cmake_text.cpp
  tree/keywords.cpp
  tree/machine_facts.cpp
  tree/native_facts.cpp
  tree/program_lookup.cpp
  tree/recording.cpp
  tree/test_tree.cpp
  verbs/building.cpp
  verbs/catalog.cpp
  verbs/completion.cpp
  verbs/doctor.cpp
  verbs/drive_ctest.cpp
  verbs/evidence_choice.cpp
  verbs/exec.cpp
  verbs/explain.cpp
  verbs/export.cpp
  verbs/merge.cpp
  verbs/plan.cpp
  verbs/run.cpp
  verbs/status.cpp
  verbs/tree_choice.cpp
  verbs/verb.cpp
  verbs/view.cpp)
target_include_directories(interlock_driver PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(interlock_driver PRIVATE INTERLOCK_VERSION="${PROJECT_VERSION}")
target_link_libraries(
  interlock_driver
  PUBLIC interlock_catalog interlock_plan interlock_process interlock_report
  PRIVATE CLI11::CLI11)
_interlock_own_target(interlock_driver)

add_executable(interlock main.cpp)
target_link_libraries(interlock PRIVATE interlock_driver)
set_target_properties(interlock PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${Interlock_BINARY_DIR}/bin>")
_interlock_own_target(interlock)

add_executable(interlock-launch launcher/main.cpp)
target_include_directories(interlock-launch PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(interlock-launch PRIVATE interlock_platform)
# It starts once for every test, and in the test's environment: no library path or preload may affect it.
target_link_options(interlock-launch PRIVATE $<$<BOOL:${INTERLOCK_STATIC_LAUNCHER}>:-static>)
set_target_properties(interlock-launch PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                  "$<1:${Interlock_BINARY_DIR}/libexec/interlock>")
_interlock_own_target(interlock-launch)
add_dependencies(interlock interlock-launch)
