_interlock_library(
  process
  SOURCES capture.cpp expression.cpp transcript.cpp
  USES interlock_base interlock_re2)
