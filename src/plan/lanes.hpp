#pragma once

#include "plan/plan.hpp"

namespace interlock {

/// Whether the plan has several independent chains that hold leases across jobs.
bool has_several_chains(const Plan& plan);

/// Orders those chains into lanes, so that only `lanes` of them are open at a time. CTest would start the
/// head of every chain first, and another run could then begin none of them until this one was nearly done.
void order_chains_into_lanes(Plan& plan, std::size_t lanes);

}  // namespace interlock
