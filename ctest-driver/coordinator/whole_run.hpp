#pragma once

namespace interlock {

/// Under a memory checker the tests must keep their real commands. In place of a warden, this helper takes
/// all of the run's claims as one lease, and keeps it until ctest has finished them.
int whole_run_main();

}  // namespace interlock
