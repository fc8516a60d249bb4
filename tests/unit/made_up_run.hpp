#pragma once

#include <string>
#include <utility>

#include "base/digest.hpp"
#include "evidence/log_file.hpp"
#include "evidence/run_record.hpp"

/// Plans and events for tests of what is projected from them. Times are seconds from the run's start.
namespace interlock::made_up {

constexpr Micros kStart = 1700000000 * kSecond;

inline Micros at(double seconds) {
  return kStart + from_seconds(seconds);
}

inline RunPlan plan(const Strings& names, const std::string& run_id = "run-a") {
  RunPlan result{.run_id = run_id, .trace_id = random_hex(32), .started_at = kStart};
  result.scope = {.project = "demo", .workspace = "/src/a", .host = "host-" + run_id, .caller = "ctest"};
  for (const auto& name : names) {
    result.jobs.push_back({.id = "test:" + name,
                           .name = name,
                           .kind = "test",
                           .command = {"program", "secret-argument"},
                           .digest = "secret-digest",
                           .resources = {{.name = "host:gate", .mode = "shared", .origin = "gate"}}});
  }
  return result;
}

inline Event requested(double seconds, std::size_t job) {
  return {at(seconds), event::Requested{job}};
}

inline Event waiting(double seconds, std::size_t job, const std::string& resource, const Holder& holder,
                     bool lacks_parallel_safe = false) {
  return {at(seconds), event::Waiting{job, resource.empty() ? WaitKind::Slot : WaitKind::Running, resource,
                                      holder, "waits for " + resource, lacks_parallel_safe}};
}

inline Event started(double seconds, std::size_t job, std::size_t attempt = 1) {
  return {at(seconds), event::Started{job, random_hex(16), log_name(job, "job", attempt)}};
}

inline Event ended(double seconds, std::size_t job, JobState state = JobState::Passed) {
  return {at(seconds), event::Ended{job, state, state == JobState::Passed ? "" : "it went wrong"}};
}

inline Event finished(double seconds, event::Ending ending = event::Ending::Completed) {
  return {at(seconds), event::Finished{ending}};
}

inline RunRecord folded(RunPlan planned, const std::vector<Event>& events) {
  RunRecord run(std::move(planned));
  for (const auto& event : events) {
    run.apply(event);
  }
  return run;
}

/// The message of what `action` throws; empty if it returns.
template <class Action>
std::string thrown_by(const Action& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace interlock::made_up
