_interlock_library(
  catalog
  SOURCES catalog.cpp catalog_output.cpp code_model.cpp
  USES interlock_evidence)
set_target_properties(interlock_catalog PROPERTIES UNITY_BUILD ON)
