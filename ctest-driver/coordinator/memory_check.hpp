#pragma once

namespace interlock {

/// Under a memory checker the tests must keep their real commands, and are children of ctest itself. In place
/// of a warden and a coordinator, this helper runs the whole check as one job that has all of their claims.
int memory_check_main();

}  // namespace interlock
