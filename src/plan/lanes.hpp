#pragma once

#include "plan/priority.hpp"

namespace interlock {

/// The steps of the independent chains that hold leases across jobs, chain by chain. A run that finishes one
/// before it begins the next lets others follow it. The last few are left out: they can fill the slots
/// together.
std::vector<Indexes> chains_to_finish_first(const Plan& plan, std::size_t slots);

/// Whether doing those first, in that order, would make a run that is alone end noticeably later.
bool would_delay_run(const Graph& graph, const Plan& plan, const Durations& durations,
                     const std::vector<Indexes>& chains, std::size_t slots);

/// Orders those chains into lanes, so that only `lanes` of them are open at a time. CTest would start the
/// head of every chain first, and another run could then begin none of them until this one was nearly done.
void order_chains_into_lanes(Plan& plan, std::size_t lanes);

}  // namespace interlock
