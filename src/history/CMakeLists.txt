_interlock_library(
  history
  SOURCES history.cpp history_file.cpp history_output.cpp store.cpp trends.cpp
  USES interlock_evidence interlock_lease interlock_plan)
