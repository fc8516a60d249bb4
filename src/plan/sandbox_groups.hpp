#pragma once

#include "plan/plan.hpp"

namespace interlock {

/// Every job that would have had a sandbox claims this where the machine forbids them.
constexpr std::string_view kSandboxTurn = "|host:sandbox";

/// Gives each isolated step its group. It is a mistake if steps that must share differ in ISOLATE.
void add_sandbox_groups(const Graph& graph, const RunFacts& facts, Plan& plan, Mistakes& mistakes);

/// Once the order is final: says who may join whose sandbox, or makes them take turns.
void join_sandboxes(const Graph& graph, const RunFacts& facts, Plan& plan);

/// The warning for a run that cannot have its sandboxes.
std::string turn_taking_text(const std::string& why_no_sandbox);

/// The name under which a job of the group, if it has one, claims the resource. A port in a private network
/// gets a scope.
std::string claimed_name(const Resources& resources, const SandboxGroup* group, const std::string& resource);
/// Whether it got one, which the engine replaces with that of the job's sandbox.
bool is_in_sandbox(std::string_view resource);

}  // namespace interlock
