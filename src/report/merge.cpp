#include "report/merge.hpp"

#include <algorithm>
#include <set>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "evidence/abandoned.hpp"
#include "evidence/evidence_files.hpp"
#include "evidence/folder.hpp"
#include "evidence/journal.hpp"
#include "evidence/trace_file.hpp"
#include "report/merge_rules.hpp"

namespace interlock {
namespace {

Catalog merged_catalog(const std::vector<MergePart>& parts) {
  Catalog whole;
  std::set<fs::path> folders;
  std::set<std::string> nodes;
  std::set<Strings> edges;
  for (const auto& part : parts) {
    if (!part.place || !folders.insert(part.given).second) {
      continue;
    }
    auto catalog =
        catalog_from([&](const RunPlan&) { return read_catalog(part.given / kTraceFile); }, part.run.plan);
    std::ranges::copy_if(catalog.nodes, std::back_inserter(whole.nodes),
                         [&](const CatalogNode& node) { return nodes.insert(node.id).second; });
    std::ranges::copy_if(catalog.edges, std::back_inserter(whole.edges), [&](const CatalogEdge& edge) {
      return edges.insert({edge.from, edge.to, edge.kind, edge.revision}).second;
    });
    std::ranges::move(catalog.limitations, std::back_inserter(whole.limitations));
  }
  return whole;
}

// A link among the logs could lead anywhere, and what it leads to would be quoted in junit.xml.
void copy_logs(const fs::path& from, const fs::path& to) {
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(from, absent)) {
    if (!entry.is_symlink() && entry.is_regular_file() && !fs::is_symlink(from)) {
      fs::copy_file(entry.path(), to / entry.path().filename());
    }
  }
}

void keep_part(const MergePart& part, const PartPlace& kept) {
  fs::create_directories(kept.records);
  fs::create_directories(kept.logs);
  write_plan_file(kept.records, part.run.plan);
  if (part.place) {
    const auto journal = read_file(part.place->records / kJournalFile);
    write_file(kept.records / kJournalFile, std::string_view(journal).substr(0, journal.rfind('\n') + 1));
    copy_logs(part.place->logs, kept.logs);
  }
  if (part.ending) {
    Journal(kept.records / kJournalFile).append(*part.ending);
  }
}

RunRecord write_merged(std::vector<MergePart> parts, const std::string& run_id, const fs::path& folder) {
  const auto catalog = merged_catalog(parts);
  // Runs under one TRACEPARENT stay in that trace.
  auto trace_id = parts.front().run.plan.trace_id;
  if (std::ranges::any_of(parts, [&](const MergePart& part) { return part.run.plan.trace_id != trace_id; })) {
    trace_id = random_hex(32);
  }
  std::vector<RunRecord> runs;
  for (auto& part : parts) {
    keep_part(part, part_place(folder, runs.size() + 1));
    runs.push_back(std::move(part.run));
  }
  auto whole = combine_runs(std::move(runs), run_id, trace_id);
  write_plan_file(folder, whole.plan);
  QueueWriter queue;
  write_reports(folder, whole, catalog, queue);
  return whole;
}

// An abandoned run takes part as a broken one. A live one stays unfinished, and is refused later.
MergePart given_evidence(const fs::path& folder, const PartPlace& place) {
  require_evidence(place.records);
  const bool may_be_abandoned = place.records == folder && !is_live(folder);
  MergePart part{folder, read_recorded_run(place.records), place};
  if (may_be_abandoned && !part.run.finished()) {
    part.ending = abandoned_ending(part.run);
    part.run.apply(*part.ending);
  }
  return part;
}

// Without a place if the task left nothing that can be read.
MergePart task_evidence(const ShardTask& task) {
  try {
    return {task.folder, read_recorded_run(task.folder), PartPlace{task.folder, task.folder / kLogFolder}};
  } catch (const Error&) {
    return {task.folder};
  }
}

void add_task_ending(MergePart& part, const ShardTask& task) {
  auto& run = part.run;
  Strings reasons{task.trouble, run.reason};
  const bool false_pass = task.failed && run.finished() && exit_status(run) == 0;
  if (false_pass) {
    reasons.emplace_back("ctest failed though no job did");
  } else if (!run.finished()) {
    reasons.emplace_back(part.place ? "its evidence is unfinished" : "it left no evidence that can be read");
  } else if (task.trouble.empty()) {
    return;
  }
  std::erase(reasons, "");
  // To the task, a time limit looks like a cancellation. Only the batch system can tell them apart.
  const auto cut_short = task.cancelled ? event::Ending::Cancelled : event::Ending::Broken;
  // Its signal may reach a job first, and the run then ends in good order with that job red.
  const bool completed =
      run.ending == event::Ending::Completed && !false_pass && !(task.cancelled && exit_status(run) != 0);
  const Event ending{
      run.latest, event::Finished{completed ? event::Ending::Completed : cut_short, join(reasons, ", and ")}};
  run.apply(ending);
  part.ending = ending;
}

}  // namespace

RunRecord merge_evidence(const std::vector<fs::path>& folders, const fs::path& into) {
  std::vector<MergePart> parts;
  std::vector<fs::path> bare;
  for (const auto& folder : folders) {
    if (!is_live(folder) && !fs::exists(folder / kPlanFile)) {
      bare.push_back(folder);
      continue;
    }
    for (const auto& place : part_places(folder)) {
      parts.push_back(given_evidence(folder, place));
    }
  }
  if (!parts.empty() || bare.empty()) {
    order_and_check(parts);
  }
  // A script names the folder of a lost shard too. Any further folder without evidence is a mistake.
  if (std::ssize(bare) > std::ranges::count_if(parts, [](const MergePart& part) { return !part.place; })) {
    require_evidence(bare.front());
    throw UsageError(bare.front().string() + " has only now got its plan; try again");
  }
  return write_merged(std::move(parts), new_run_id(), claim_empty_folder(into).path());
}

RunRecord merge_shard_tasks(const std::vector<ShardTask>& tasks, const RunPlan& submitted,
                            const fs::path& folder) {
  std::vector<MergePart> parts(tasks.size());
  std::ranges::transform(tasks, parts.begin(), task_evidence);
  const auto present =
      std::ranges::find_if(parts, [](const MergePart& part) { return part.place.has_value(); });
  for (std::size_t at = 0; at < tasks.size(); ++at) {
    if (!parts[at].place) {
      parts[at].run = stand_in(present == parts.end() ? submitted : present->run.plan,
                               static_cast<int>(at + 1), static_cast<int>(tasks.size()), tasks[at].jobs);
    }
    add_task_ending(parts[at], tasks[at]);
  }
  order_and_check(parts);
  return write_merged(std::move(parts), submitted.run_id, folder);
}

}  // namespace interlock
