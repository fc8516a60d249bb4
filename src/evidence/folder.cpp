#include "evidence/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "base/error.hpp"
#include "platform/file_mark.hpp"
#include "platform/files.hpp"

namespace interlock {
namespace {

constexpr std::ptrdiff_t kKeptRuns = 20;
constexpr std::uintmax_t kKeptEvidenceBytes = 500000000;
constexpr const char* kLatestLink = "latest";
// Only a folder that Interlock named holds this file, so a requested one is safe wherever it lies.
// Once the run has ended it holds the folder's size.
constexpr const char* kPrunableMark = ".prunable";
constexpr const char* kFullRunMark = ".full-run";
constexpr std::string_view kDiscardedPrefix = ".discarded-";

fs::path evidence_root(const fs::path& build_dir) {
  return fs::absolute(build_dir) / "Testing" / "Interlock";
}

bool looks_like_run_id(std::string name) {
  std::ranges::replace_if(
      name, [](char letter) { return std::string_view("123456789abcdef").find(letter) != std::string::npos; },
      '0');
  return name == "00000000-000000-000-00000000";
}

fs::path followed(const fs::path& path) {
  const auto target = read_folder_link(path);
  return target.empty() ? path : path.parent_path() / target;
}

// Renaming first means that of several pruners one removes it, and no reader meets half a run.
void discard_run(const fs::path& run) {
  std::error_code error;
  const auto aside = run.parent_path() / fmt::format("{}{}", kDiscardedPrefix, random_hex(16));
  fs::rename(run, aside, error);
  fs::remove_all(aside, error);
}

// When the run finished, or last wrote before it died. Empty for a live one.
std::optional<fs::file_time_type> time_of_ending(const fs::path& folder) {
  if (is_live(folder)) {
    return std::nullopt;
  }
  std::error_code error;
  const bool finished = fs::exists(folder / kRunFile, error);
  const auto time = fs::last_write_time(folder / (finished ? kRunFile : kJournalFile), error);
  return error ? std::nullopt : std::optional(time);
}

// As many as can be listed.
std::vector<fs::path> entries_of(const fs::path& root) {
  std::vector<fs::path> entries;
  std::error_code listing;
  for (fs::directory_iterator entry(root, listing); entry != fs::directory_iterator();
       entry.increment(listing)) {
    entries.push_back(entry->path());
  }
  return entries;
}

// Live runs are left out.
std::vector<fs::path> in_order_of_ending(const std::vector<fs::path>& runs) {
  std::vector<std::pair<fs::file_time_type, fs::path>> by_time;
  for (const fs::path& run : runs) {
    if (const auto ended = time_of_ending(followed(run))) {
      by_time.emplace_back(*ended, run);
    }
  }
  std::ranges::sort(by_time);
  std::vector<fs::path> ended;
  std::ranges::transform(by_time, std::back_inserter(ended), [](const auto& entry) { return entry.second; });
  return ended;
}

// The runs that have ended, the last first: a long run outlasts the short ones that began after it. Stale
// links and half-removed runs are cleared on the way.
std::vector<fs::path> prunable_runs(const fs::path& root) {
  std::error_code error;
  std::vector<fs::path> runs;
  for (const fs::path& run : entries_of(root)) {
    const auto folder = followed(run);
    const bool our_link = folder != run && looks_like_run_id(run.filename().string());
    if (run.filename().string().starts_with(kDiscardedPrefix) || (our_link && !fs::exists(folder, error))) {
      fs::remove_all(run, error);
    } else if (our_link || (folder == run && fs::exists(run / kPrunableMark, error))) {
      runs.push_back(run);
    }
  }
  runs = in_order_of_ending(runs);
  std::ranges::reverse(runs);
  return runs;
}

// Zero for the link to a requested folder. A run is measured once, since it may have thousands of logs.
std::uintmax_t bytes_of_run(const fs::path& run) {
  std::ifstream mark(run / kPrunableMark);
  std::uintmax_t bytes = 0;
  if (!mark || mark >> bytes) {
    return bytes;
  }
  bytes = 0;
  std::error_code listing;
  for (fs::recursive_directory_iterator entry(run, listing); entry != fs::recursive_directory_iterator();
       entry.increment(listing)) {
    std::error_code not_a_file;
    const auto size = entry->file_size(not_a_file);
    bytes += not_a_file ? 0 : size;
  }
  std::ofstream(run / kPrunableMark, std::ios::in | std::ios::out) << bytes;
  return bytes;
}

// A run that is not stopped shows a sign of life every few seconds.
bool changed_lately(const fs::path& folder) {
  std::error_code error;
  const auto time = fs::last_write_time(folder, error);
  return !error && fs::file_time_type::clock::now() - time < std::chrono::minutes(2);
}

UsageError folder_is_used(const fs::path& folder) {
  return UsageError(
      fmt::format("the evidence folder {} is not empty; each run needs a new or empty one", folder.string()));
}

}  // namespace

LiveFolder::LiveFolder(fs::path folder) : path_(std::move(folder)), mark_(mark_file(path_ / kJournalFile)) {}

bool is_live(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder / kRunFile, error)) {
    return false;
  }
  const auto marked = is_file_marked(folder / kJournalFile);
  return marked ? *marked : changed_lately(folder);
}

bool show_sign_of_life(const fs::path& folder) {
  // Only a folder's owner may set its time, but a file that comes and goes changes it for anyone.
  const AtomicFile never_committed(folder / kQueueFile);
  std::error_code error;
  fs::last_write_time(folder / kQueueFile, fs::file_time_type::clock::now(), error);
  return !error;
}

std::string new_run_id() {
  std::string time = iso_time(wall_now());
  std::erase_if(time, [](char letter) { return letter < '0' || letter > '9'; });
  return fmt::format("{}-{}-{}-{}", time.substr(0, 8), time.substr(8, 6), time.substr(14, 3), random_hex(8));
}

void refuse_used_folder(const fs::path& folder) {
  if (std::error_code absent; fs::is_directory(folder, absent) && !fs::is_empty(folder)) {
    throw folder_is_used(folder);
  }
}

LiveFolder claim_empty_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw UsageError(fmt::format("cannot make the evidence folder {}: {}", folder.string(), error.message()));
  }
  refuse_used_folder(folder);
  if (!create_new_file(folder / kJournalFile)) {
    throw folder_is_used(folder);
  }
  return LiveFolder(fs::canonical(folder));
}

LiveFolder reserve_evidence_folder(const fs::path& build_dir, const std::string& run_id,
                                   const fs::path& requested) {
  const auto root = evidence_root(build_dir);
  auto folder = claim_empty_folder(requested.empty() ? root / run_id : requested);
  if (requested.empty()) {
    create_new_file(folder.path() / kPrunableMark);
  } else {
    fs::create_directories(root);
    point_folder_link(root / run_id, folder.path());
  }
  point_folder_link(root / kLatestLink, run_id);
  return folder;
}

void mark_as_full_run(const fs::path& folder) {
  if (std::error_code error; fs::exists(folder / kPrunableMark, error)) {
    const std::ofstream mark(folder / kFullRunMark);
  }
}

void prune_evidence(const fs::path& build_dir) {
  const auto root = evidence_root(build_dir);
  const auto runs = prunable_runs(root);
  const auto latest = read_folder_link(root / kLatestLink);
  const auto last_full = std::ranges::find_if(runs, [](const fs::path& run) {
    std::error_code error;
    return fs::exists(run / kFullRunMark, error);
  });
  // The last full run is counted first, but a huge one must leave room for the reruns that follow it.
  std::uintmax_t total =
      last_full == runs.end() ? 0 : std::min(bytes_of_run(*last_full), kKeptEvidenceBytes / 2);
  for (auto run = runs.begin(); run != runs.end(); ++run) {
    if (run == last_full) {
      continue;
    }
    const bool always_stays = run == runs.begin() || run->filename() == latest;
    const bool is_recent = run - runs.begin() < kKeptRuns;
    const auto bytes = always_stays || is_recent ? bytes_of_run(*run) : 0;
    if (always_stays || (is_recent && (bytes == 0 || total + bytes <= kKeptEvidenceBytes))) {
      total += bytes;
    } else {
      discard_run(*run);
    }
  }
}

std::vector<EndedRun> ended_runs(const fs::path& build_dir) {
  auto entries = entries_of(evidence_root(build_dir));
  std::erase_if(entries, [](const fs::path& entry) { return !looks_like_run_id(entry.filename().string()); });
  std::vector<EndedRun> runs;
  for (const fs::path& run : in_order_of_ending(entries)) {
    runs.push_back({run.filename().string(), followed(run)});
  }
  return runs;
}

void require_evidence(const fs::path& folder) {
  const bool live = is_live(folder);
  if (fs::exists(folder / kPlanFile)) {
    return;
  }
  std::error_code error;
  if (fs::file_size(folder / kJournalFile, error) != 0 || fs::exists(folder / kRunFile)) {
    throw UsageError(fmt::format("{} is not an evidence folder: it has no {}", folder.string(), kPlanFile));
  }
  throw UsageError(fmt::format("the run in {} {}", folder.string(),
                               live ? "has not written its plan yet; try again"
                                    : "died before it wrote its plan, so it recorded nothing"));
}

fs::path latest_evidence(const fs::path& build_dir) {
  std::error_code error;
  auto folder = fs::canonical(followed(followed(evidence_root(build_dir) / kLatestLink)), error);
  if (error) {
    throw UsageError(fmt::format("{} has no recorded run: {} leads nowhere", build_dir.string(),
                                 (evidence_root(build_dir) / kLatestLink).string()));
  }
  return folder;
}

}  // namespace interlock
