#pragma once

#include <functional>
#include <string>

#include "emit/native_exclusion.hpp"

namespace interlock {

/// Adds what a policy says in CTest's own terms, and the order that keeps a job clear of services.
void add_policy_properties(Strings& properties, const PlannedRun& run, const Step& step);

/// The code that completes a tree whose tests CTest already has, with their real commands: it adds the tools
/// and services that are wanted, and the generated properties. In a narrowed run CTest has no tests yet, and
/// all are added. `why_no_services`, if not empty, makes each service a test that fails with that reason.
/// `variables_for`, if given, returns NAME=value entries to add to a step's environment.
std::string native_form(const PlannedRun& run, NativeExclusion::Backing backing,
                        const std::string& why_no_services,
                        const std::function<Strings(const Step&)>& variables_for = {});

/// Has ctest print them before its first test.
std::string warnings_code(const Strings& warnings);

}  // namespace interlock
