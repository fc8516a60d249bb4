#include "coordinator/chronicle.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "catalog/catalog.hpp"

namespace interlock {

Chronicle::Chronicle(fs::path folder, RunPlan plan)
    : recorder_(std::move(folder), std::move(plan), build_catalog) {}

void Chronicle::note_failure(const std::string& what) {
  if (failure_.empty()) {
    failure_ = "evidence cannot be written: " + what;
  }
}

void Chronicle::record(const decltype(Event::what)& what) try {
  recorder_.record({wall_now(), what});
} catch (const std::exception& error) {
  note_failure(error.what());
}

std::size_t Chronicle::note_executable(const std::string& path) {
  std::error_code unreadable;
  const auto version = fmt::format("{}\n{}\n{}", path, fs::file_size(path, unreadable),
                                   fs::last_write_time(path, unreadable).time_since_epoch().count());
  const auto [known, fresh] = executables_.emplace(version, executables_.size());
  // Opened now, so that a rebuild during the job cannot change what is digested.
  if (std::ifstream file = fresh ? std::ifstream(path, std::ios::binary) : std::ifstream(); file.is_open()) {
    collect_digests(false);
    digests_[known->second] = std::async(
        std::launch::async, [](std::ifstream opened) { return digest_of_stream(opened); }, std::move(file));
  }
  return known->second;
}

void Chronicle::collect_digests(bool wait) {
  for (auto pending = digests_.begin(); pending != digests_.end();) {
    if (wait || pending->second.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      record(event::Digested{pending->first, pending->second.get()});
      pending = digests_.erase(pending);
    } else {
      ++pending;
    }
  }
}

Micros Chronicle::keep_current() {
  constexpr Micros kRefreshInterval = 700 * kMillisecond;
  if (steady_now() >= refresh_at_ && failure_.empty()) {
    refresh_at_ = steady_now() + kRefreshInterval;
    collect_digests(false);
    try {
      recorder_.refresh();
    } catch (const std::exception& error) {
      note_failure(error.what());
    }
  }
  return failure_.empty() ? refresh_at_ : kNever;
}

void Chronicle::finish(event::Ending ending, const std::string& reason) try {
  collect_digests(true);
  recorder_.finish(wall_now(), failure_.empty() ? ending : event::Ending::Broken,
                   failure_.empty() ? reason : failure_);
} catch (const std::exception& error) {
  note_failure(error.what());
}

}  // namespace interlock
