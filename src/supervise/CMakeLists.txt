_interlock_library(
  supervise
  SOURCES attempt.cpp guardian.cpp guardian_pool.cpp guardian_protocol.cpp readiness.cpp sandbox_paths.cpp
          sandbox_pool.cpp verdict.cpp
  USES interlock_evidence interlock_learn interlock_lease interlock_plan interlock_process)
