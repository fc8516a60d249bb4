_interlock_library(
  lease
  SOURCES admission.cpp board.cpp ledger.cpp ledger_record.cpp lessee.cpp lock_folder.cpp occupancy.cpp packing.cpp
          presence.cpp survey.cpp wait_clock.cpp
  USES interlock_base)
