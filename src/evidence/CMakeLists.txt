_interlock_library(
  evidence
  SOURCES evidence_files.cpp
          folder.cpp
          fragments.cpp
          journal.cpp
          json_stream.cpp
          junit_file.cpp
          log_file.cpp
          plan_file.cpp
          queue_file.cpp
          recorder.cpp
          run_record.cpp
          spans.cpp
          summary.cpp
          trace_file.cpp
  USES interlock_base interlock_viewer)
set_target_properties(interlock_evidence PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
