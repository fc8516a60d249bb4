#pragma once

namespace interlock {

/// The warden is the coordinator's parent and shares the run lock. If the coordinator dies, it ends
/// every process of the run before the leases go, and finishes the evidence from the journal.
int warden_main();

}  // namespace interlock
