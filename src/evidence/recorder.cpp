#include "evidence/recorder.hpp"

#include <algorithm>
#include <exception>
#include <limits>

#include "base/error.hpp"
#include "evidence/evidence_files.hpp"
#include "evidence/folder.hpp"
#include "evidence/plan_file.hpp"

namespace interlock {
namespace {

// The message of the first failure, if any.
std::optional<std::string> write_ending(const fs::path& folder, RunRecord& run, Journal& journal,
                                        QueueWriter& queue, const Catalog& catalog, const Event& last) {
  std::optional<std::string> failure;
  run.apply(last);
  try {
    journal.append(last);
  } catch (const std::exception& error) {
    failure = error.what();
  }
  try {
    write_reports(folder, run, catalog, queue);
  } catch (const std::exception& error) {
    failure = failure.value_or(error.what());
  }
  return failure;
}

void finish_evidence(const fs::path& folder, RunRecord& run, Journal& journal, QueueWriter& queue,
                     const CatalogSource& source, const Event& last) {
  const auto catalog = catalog_from(source, run.plan);
  const auto failure = write_ending(folder, run, journal, queue, catalog, last);
  if (failure && run.ending == event::Ending::Completed) {
    write_ending(
        folder, run, journal, queue, catalog,
        {last.at, event::Finished{event::Ending::Broken, "evidence cannot be written: " + *failure}});
  }
  if (failure) {
    throw Error(*failure);
  }
}

}  // namespace

Recorder::Recorder(fs::path folder, RunPlan plan, CatalogSource catalog)
    : folder_(std::move(folder)),
      run_(std::move(plan)),
      catalog_(std::move(catalog)),
      journal_(folder_ / kJournalFile),
      live_(folder_) {
  write_plan_file(folder_, run_.plan);
  fs::create_directory(folder_ / kLogFolder);
  write_reports(folder_, run_, {.limitations = {"Spans and the catalog are written when the run ends."}},
                queue_);
  note_queue_written();
}

void Recorder::note_queue_written() {
  touched_at_ = steady_now();
  schedule_.note_write(static_cast<std::int64_t>(fs::file_size(folder_ / kQueueFile)), touched_at_);
}

void Recorder::record(const Event& event) {
  run_.apply(event);
  if (!std::holds_alternative<event::Digested>(event.what)) {
    schedule_.note_event();
  }
  journal_.append(event);
}

void Recorder::refresh() {
  // The page takes 15 s without a sign of life for a death.
  constexpr Micros kTouchInterval = 4 * kSecond;
  const bool is_due = schedule_.is_due(steady_now());
  if (run_.finished() || (!is_due && steady_now() < touched_at_ + kTouchInterval)) {
    return;
  }
  if (!is_due && show_sign_of_life(folder_)) {
    touched_at_ = steady_now();
    return;
  }
  write_queue_file(folder_, run_, queue_, std::max(wall_now(), run_.latest));
  note_queue_written();
}

void Recorder::finish(Micros at, event::Ending ending, std::string reason) {
  finish_evidence(folder_, run_, journal_, queue_, catalog_,
                  {at, event::Finished{ending, std::move(reason)}});
}

void finish_abandoned(const fs::path& folder, const std::string& reason, const CatalogSource& catalog) {
  const LiveFolder live(folder);
  if (fs::exists(folder / kRunFile)) {
    return;
  }
  RunRecord run(read_plan(folder / kPlanFile));
  const auto file = folder / kJournalFile;
  fs::resize_file(file, replay_journal(file, run, std::numeric_limits<std::uintmax_t>::max()));
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".tmp" && entry.path().filename().string().starts_with('.')) {
      fs::remove(entry.path());
    }
  }
  const bool explained = run.finished() && run.ending != event::Ending::Completed;
  const event::Finished last{explained ? run.ending.value_or(event::Ending::Broken) : event::Ending::Broken,
                             explained ? run.reason : reason};
  Journal journal(file);
  QueueWriter queue;
  finish_evidence(folder, run, journal, queue, catalog, {wall_now(), last});
}

}  // namespace interlock
