_interlock_library(
  engine
  SOURCES engine.cpp hold_table.cpp job_table.cpp neighbour_log.cpp sandbox_table.cpp tickets.cpp
  USES interlock_evidence interlock_plan)
