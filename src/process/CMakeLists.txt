_interlock_library(
  process
  SOURCES attempt.cpp capture.cpp expression.cpp readiness.cpp transcript.cpp
  USES interlock_evidence interlock_re2)
