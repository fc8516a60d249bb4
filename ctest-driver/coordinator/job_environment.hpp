#pragma once

#include <string>

#include "engine/messages.hpp"
#include "model/planned_run.hpp"

namespace interlock {

/// Tells a job its items: in each resource's own variable, or else in INTERLOCK_ITEMS_<RESOURCE>.
void pass_items(Strings& environment, const Grants& grants, const Resources& resources);

/// Tells a dependent which items are one service's, in INTERLOCK_ITEMS_<RESOURCE>_OF_<SERVICE>. The
/// resource's own variable cannot, once two services or the dependent itself draw on one pool.
void pass_service_items(Strings& environment, const std::string& service, const Grants& grants,
                        const Resources& resources);

/// Removes what was meant for Interlock, and makes CTEST_RESOURCE_GROUP_* say what the test really got.
void tidy_for_test(Strings& environment, const PlannedRun& run, const Step& step, const Grants& grants);

}  // namespace interlock
