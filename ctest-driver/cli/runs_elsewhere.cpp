#include "cli/runs_elsewhere.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/machine_config.hpp"
#include "base/shell_word.hpp"
#include "evidence/json_stream.hpp"

namespace interlock {
namespace {

struct WayToJoin {
  std::string where;  ///< Who gives the command
  std::string command;
  std::string note;
};

std::optional<fs::path> configured_lock_folder() try {
  return machine_config_is_ignored() ? std::nullopt
                                     : read_machine_config().value_or(MachineConfig()).lock_dir;
} catch (const std::exception&) {
  return std::nullopt;  // Whatever needs the file says what is wrong with it
}

bool is_own_default(const fs::path& folder) {
  const auto in_use = own_folder_in_use();
  std::error_code missing;
  return in_use && fs::equivalent(*in_use, folder, missing);
}

WayToJoin way_to_join(const LockFolder& own, const std::optional<fs::path>& machines,
                      const RunElsewhere& run) {
  const auto naming = [](const fs::path& folder) {
    return "export INTERLOCK_LOCK_DIR=" + shell_word(folder.string());
  };
  if (machines) {
    std::error_code missing;
    if (!fs::equivalent(*machines, own.path, missing)) {
      return {"here", "unset INTERLOCK_LOCK_DIR"};
    }
    return {"there", naming(own.path),
            "A run needs no variable if it is of this release and starts after 'interlock setup'"};
  }
  // Naming the default folder would join them too, but with another history.
  if (own.origin == LockFolder::Origin::Variable && run.is_within_reach && is_own_default(run.folder)) {
    return {"here", "unset INTERLOCK_LOCK_DIR"};
  }
  if (run.is_within_reach) {
    return {"here", naming(run.folder)};
  }
  return {"root", "sudo interlock setup --group <name>",
          "Put their users in that group, and leave INTERLOCK_LOCK_DIR unset"};
}

std::string run_elsewhere_line(const LockFolder& own, const RunElsewhere& run) {
  if (run.folder.empty()) {
    return fmt::format("  a run of {} (process {}), whose folder is hidden from this user", run.user,
                       run.process);
  }
  return fmt::format("  run {} of {} (process {}), in {}{}", run.run, run.user, run.process,
                     run.folder == own.path ? "a separate " : "", run.folder.string()) +
         (run.has_other_protocol ? ", by another release" : "");
}

}  // namespace

Strings runs_elsewhere_lines(const LockFolder& own, const std::vector<RunElsewhere>& runs) {
  constexpr std::size_t kMostListed = 10;
  if (runs.empty()) {
    return {};
  }
  Strings lines{fmt::format("Another lock folder is in use by {}, which no claim here keeps out:",
                            counted(runs.size(), "live run"))};
  const auto machines = configured_lock_folder();
  Strings advice;
  for (std::size_t at = 0; at < std::min(runs.size(), kMostListed); ++at) {
    lines.push_back(run_elsewhere_line(own, runs[at]));
    const WayToJoin way = way_to_join(own, machines, runs[at]);
    const std::string place = way.where == "there" ? ", where they start" : "";
    const std::string upgrade = runs[at].has_other_protocol
                                    ? "Runs of two releases share no leases, so use one release everywhere"
                                    : "";
    for (const std::string& line :
         {fmt::format("To join them{}: {}", place, way.command), way.note, upgrade}) {
      if (!line.empty() && std::ranges::count(advice, line) == 0) {
        advice.push_back(line);
      }
    }
  }
  if (runs.size() > kMostListed) {
    lines.push_back(fmt::format("  and {} more", runs.size() - kMostListed));
  }
  lines.insert(lines.end(), advice.begin(), advice.end());
  std::ranges::transform(lines, lines.begin(), [](const std::string& line) { return printable(line); });
  return lines;
}

Json runs_elsewhere_json(const LockFolder& own, const std::vector<RunElsewhere>& runs) {
  const auto machines = configured_lock_folder();
  Json list = Json::array();
  for (const RunElsewhere& run : runs) {
    const WayToJoin way = way_to_join(own, machines, run);
    list.push_back({{"runId", text_or_null(run.run)},
                    {"user", run.user},
                    {"pid", run.process},
                    {"lockFolder", text_or_null(run.folder.string())},
                    {"join", {{"command", way.command}, {"where", way.where}}}});
  }
  return list;
}

}  // namespace interlock
