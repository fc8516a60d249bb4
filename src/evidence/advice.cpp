#include <fmt/format.h>

#include <algorithm>

#include "evidence/delays.hpp"
#include "evidence/failed_beside.hpp"
#include "evidence/parts.hpp"
#include "evidence/summary.hpp"
#include "plan/learned_names.hpp"

namespace interlock {
namespace {

std::string culprit_place(const RunRecord& run, const Delay& delay, const Holder& holder) {
  const RunOrigin* part = find_part(run, holder.run_id);
  if (part == nullptr) {
    return ", another run in " + holder.workspace;
  }
  return part == &run.origins[delay.origin] ? "" : ", " + part->label;
}

std::string culprits_text(const RunRecord& run, const Delay& delay) {
  constexpr std::size_t kNamed = 3;
  Strings names;
  for (std::size_t at = 0; at < std::min(kNamed, delay.culprits.size()); ++at) {
    const auto& [holder, time] = delay.culprits[at];
    names.push_back(fmt::format("{} ({}{})", shortened(holder.job), duration_text(time),
                                culprit_place(run, delay, holder)));
  }
  return names.empty() ? "an unnamed holder" : first_few(names, kNamed, delay.culprits.size() - names.size());
}

const char* remedy_for(const Delay& delay) {
  if (!delay.is_learned) {
    return "More items or slots, or smaller or shared claims,";
  }
  // Of the machine's resources only ports and GPUs are learned, and a test that opens one GPU takes all.
  if (delay.resource.starts_with("host:") && !delay.resource.starts_with("host:port:")) {
    return "A declared claim on one GPU, or on a part of one,";
  }
  return delay.resource.starts_with(learned::kListing)
             ? "Having no test list that folder, as a wildcard does, and then 'interlock learn --fresh',"
             : "Giving each test one of its own, and then 'interlock learn --fresh',";
}

}  // namespace

bool is_behind_own_shards(const RunRecord& run, const Delay& delay) {
  return !delay.culprits.empty() && std::ranges::all_of(delay.culprits, [&](const Culprit& culprit) {
    const RunOrigin* part = find_part(run, culprit.holder.run_id);
    return part != nullptr && part->scope.shard;
  });
}

std::string delay_text(const RunRecord& run, const Delay& delay) {
  const auto cost = fmt::format("delayed {} for {}", counted(delay.jobs, "job"), duration_text(delay.time));
  const auto culprits = culprits_text(run, delay);
  switch (delay.cause) {
    case DelayCause::MissingParallelSafe:
      return fmt::format(
          "Missing PARALLEL_SAFE {}: a declared job runs alone without it. Add it to {}, if the claims "
          "cover everything shared.",
          cost, culprits);
    case DelayCause::RunsAlone:
      return fmt::format(
          "Running alone on the machine {}: {}. A claim on just what is shared, in place of RUN_SERIAL, "
          "OUTPUTS or exec --exclusive, lets other jobs run.",
          cost, culprits);
    case DelayCause::AloneInProject:
      return fmt::format(
          "Running alone in the project {}, behind {}. A retry does that, and so does a test that "
          "'interlock learn' has not learned.",
          cost, culprits);
    case DelayCause::SameProject:
      // This advice names no test, so it would read as being for the one that failed too.
      return fmt::format(
          "{} {}, behind {}.{}",
          is_behind_own_shards(run, delay) ? "Another shard on the same host" : "Another run of this project",
          cost, culprits,
          any_failed_beside(run)
              ? ""
              : " PARALLEL_SAFE lets a test overlap itself and serial runs in other checkouts.");
    case DelayCause::Slots:
      return fmt::format("Busy slots {}. A larger --jobs would start them sooner.", cost);
    case DelayCause::Resource:
      break;
  }
  return fmt::format("{} {}, behind {}. {} would shorten that.", delay.resource, cost, culprits,
                     remedy_for(delay));
}

Strings part_advice(const RunRecord& run, const std::vector<Delay>& found, std::size_t origin) {
  constexpr std::size_t kMostAdvice = 5;
  const RunRecord& part = part_record(run, origin);
  const Micros worthwhile = std::max(250 * kMillisecond, run_duration(part, part.latest) / 100);
  Strings sentences;
  for (const auto& delay : found) {
    if (delay.origin == origin && delay.time >= worthwhile && sentences.size() < kMostAdvice) {
      sentences.push_back(delay_text(run, delay));
    }
  }
  return sentences;
}

Strings advice(const RunRecord& run, const std::vector<Delay>& found) {
  if (run.origins.size() == 1) {
    return part_advice(run, found, 0);
  }
  Strings sentences;
  for (std::size_t origin = 0; origin < run.origins.size(); ++origin) {
    const std::string& label = run.origins[origin].label;
    for (const auto& sentence : part_advice(run, found, origin)) {
      sentences.push_back(fmt::format("{}{}: {}", upper_case(label.substr(0, 1)), label.substr(1), sentence));
    }
  }
  return sentences;
}

}  // namespace interlock
