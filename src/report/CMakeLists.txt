_interlock_library(
  report
  SOURCES explain_job.cpp
          explain_run.cpp
          github_summary.cpp
          job_output.cpp
          live_queue.cpp
          merge.cpp
          merge_rules.cpp
          missing_reports.cpp
          otlp.cpp
          perfetto.cpp
          served_runs.cpp
          server.cpp
  USES interlock_evidence)
set_target_properties(interlock_report PROPERTIES UNITY_BUILD ON)
set_source_files_properties(server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
