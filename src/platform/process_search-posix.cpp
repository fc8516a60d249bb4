#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <thread>

#include "platform/errors-posix.hpp"
#include "platform/process-posix.hpp"
#include "platform/process_search.hpp"

namespace interlock {
namespace {

// Bounds the walk through a tree that grows as fast as it is read.
constexpr std::size_t kMostSampled = 8192;
// The kernel allows a program 6 MiB of arguments and environment.
constexpr std::size_t kLargestEnvironment = std::size_t{6} << 20;
constexpr auto kPatienceWithExec = std::chrono::milliseconds(250);
constexpr auto kPatienceWithForks = std::chrono::seconds(1);

// The counts in /proc are in ticks of 10 ms, which a program that only prints now and then seldom moves.
std::uint64_t processor_time_of(ProcessId process) {
  clockid_t clock{};
  timespec used{};
  if (::clock_getcpuclockid(static_cast<pid_t>(process), &clock) == 0) {
    ::clock_gettime(clock, &used);
  }
  return static_cast<std::uint64_t>(used.tv_sec) * 1000000000 + static_cast<std::uint64_t>(used.tv_nsec);
}

std::vector<ProcessId> ids_listed_in(const std::string& folder) {
  std::vector<ProcessId> ids;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(folder, gone), end; !gone && entry != end;
       entry.increment(gone)) {
    if (const ProcessId id = std::strtol(entry->path().filename().c_str(), nullptr, 10); id > 0) {
      ids.push_back(id);
    }
  }
  return ids;
}

class EnvironmentReader {
 public:
  enum class Answer {
    Wanted,
    Other,
    Ended,    ///< It ended unread, perhaps after forking
    Changing  ///< It has no environment at the moment, being inside exec or exit
  };

  explicit EnvironmentReader(const EnvironmentTest& wanted) : wanted_(wanted) {}

  Answer examine(ProcessId process) {
    const std::string folder = "/proc/" + std::to_string(process);
    if (const auto answer = read(process, folder)) {
      return *answer;
    }
    const auto stat = stat_of(process);
    if (!stat || stat->has_ended()) {
      return Answer::Ended;
    }
    // If only the first thread has exited, the others still show the environment.
    for (const ProcessId thread :
         stat->exiting ? ids_listed_in(folder + "/task") : std::vector<ProcessId>()) {
      if (const auto answer = read(process, folder + "/task/" + std::to_string(thread))) {
        return *answer;
      }
    }
    const bool has_none_for_us =
        stat->of_kernel || stat->empty_environment || (!stat->exiting && refused(folder));
    return has_none_for_us ? Answer::Other : Answer::Changing;
  }

 private:
  static Handle open_environment(const std::string& folder) {
    return Handle(::open((folder + "/environ").c_str(), O_RDONLY | O_CLOEXEC));
  }

  static bool refused(const std::string& folder) {
    return !open_environment(folder) && (errno == EACCES || errno == EPERM);
  }

  // In one call, so that an exec cannot cut it short.
  std::optional<Answer> read(ProcessId process, const std::string& folder) {
    const Handle file = open_environment(folder);
    const ssize_t size = file ? ::read(fd(file), buffer_->data(), buffer_->size()) : 0;
    if (size <= 0) {
      return std::nullopt;
    }
    const auto environment = strings_in({buffer_->data(), static_cast<std::size_t>(size)});
    return wanted_(process, environment) ? Answer::Wanted : Answer::Other;
  }

  const EnvironmentTest& wanted_;
  using Buffer = std::array<char, kLargestEnvironment>;
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
};

bool is_anchor(const std::optional<ProcessStat>& stat) {
  return stat && stat->name == kGroupAnchorName;
}

}  // namespace

std::vector<ProcessSample> sample_trees(const std::vector<ProcessToken>& roots) {
  std::vector<ProcessId> pending;
  for (const ProcessToken& root : roots) {
    if (const auto process = process_named(root)) {
      pending.push_back(*process);
    }
  }
  std::set<ProcessId> seen(pending.begin(), pending.end());
  pending.assign(seen.begin(), seen.end());
  std::vector<ProcessSample> samples;
  for (std::size_t at = 0; at < pending.size() && at < kMostSampled; ++at) {
    const ProcessId process = pending[at];
    const auto stat = stat_of(process);
    if (stat && !stat->has_ended() && !is_anchor(stat)) {
      samples.push_back({process, token_from(process, *stat), processor_time_of(process)});
      std::ranges::copy_if(children_of(process), std::back_inserter(pending),
                           [&](ProcessId child) { return seen.insert(child).second; });
    }
  }
  std::ranges::sort(samples, {}, &ProcessSample::id);
  return samples;
}

// A listing of /proc is no snapshot: a process can fork and exit between being listed and being read. So
// new ids are read, the newest first, until a listing has none that got away. It takes at least two
// listings, since a child's id is lower than its parent's when the ids wrap around.
std::vector<ProcessId> find_by_environment(const EnvironmentTest& wanted) {
  using enum EnvironmentReader::Answer;
  require_own_proc();
  EnvironmentReader reader(wanted);
  std::set<ProcessId> done;
  std::vector<ProcessId> found;
  const auto start = std::chrono::steady_clock::now();
  for (int listings = 1;; ++listings) {
    const auto spent = std::chrono::steady_clock::now() - start;
    std::map<EnvironmentReader::Answer, ProcessId> last_with;
    const auto ids = ids_listed_in("/proc");
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
      if (done.contains(*id)) {
        continue;
      }
      const auto answer = reader.examine(*id);
      last_with[answer] = *id;
      if (answer != Changing) {
        done.insert(*id);
      }
      if (answer == Wanted && !is_anchor(stat_of(*id))) {
        found.push_back(*id);
      }
    }
    if (last_with.contains(Ended)) {
      if (spent >= kPatienceWithForks) {
        found.push_back(last_with[Ended]);  // It cannot be ruled out
        return found;
      }
    } else if (last_with.contains(Changing) && spent < kPatienceWithExec) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } else if (listings > 1) {
      return found;
    }
  }
}

std::vector<ProcessId> ancestors_of(ProcessId process) {
  std::vector<ProcessId> ancestors;
  while ((process = stat_of(process).value_or(ProcessStat{}).parent) > 0) {
    ancestors.push_back(process);
  }
  return ancestors;
}

std::string boot_id() {
  static const std::string line = read_proc("/proc/sys/kernel/random/boot_id");
  return "boot-" + line.substr(0, line.find('\n'));
}

}  // namespace interlock
