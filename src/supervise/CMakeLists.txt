_interlock_library(
  supervise
  SOURCES attempt.cpp guardian.cpp guardian_protocol.cpp outcome.cpp readiness.cpp verdict.cpp
  USES interlock_evidence interlock_lease interlock_process)
