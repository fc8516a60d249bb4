_interlock_library(
  plan
  SOURCES balance.cpp claim_syntax.cpp cycles.cpp effective_claims.cpp graph.cpp holds.cpp lanes.cpp plan.cpp
          policy.cpp priority.cpp resources.cpp selection.cpp shard.cpp spec_file.cpp test_order.cpp
  USES interlock_lease)
