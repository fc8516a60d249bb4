_interlock_library(
  evidence
  SOURCES abridging.cpp
          advice.cpp
          combine.cpp
          critical_path.cpp
          delays.cpp
          embedded_json.cpp
          evidence_files.cpp
          failed_beside.cpp
          folder.cpp
          fragments.cpp
          journal.cpp
          json_stream.cpp
          junit_file.cpp
          log_file.cpp
          parts.cpp
          plan_file.cpp
          queue_file.cpp
          read_run.cpp
          readiness.cpp
          recorder.cpp
          run_record.cpp
          sandboxes.cpp
          spans.cpp
          stretches.cpp
          summary.cpp
          trace_file.cpp
  USES interlock_base interlock_viewer)
set_target_properties(interlock_evidence PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(embedded_json.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
