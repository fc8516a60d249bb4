#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "learn/module_search.hpp"
#include "learn/path_history.hpp"
#include "learn/path_resolver.hpp"
#include "learn/roots.hpp"

namespace interlock {

constexpr std::size_t kMaxPathsOfTest = 1000000;

/// Turns one test's calls into its footprint.
class FootprintBuilder {
 public:
  /// `left_by` gives the ID of the test that left a process running, if one did.
  FootprintBuilder(Roots roots, std::function<std::optional<std::string>(ProcessId)> left_by)
      : roots_(std::move(roots)), left_by_(std::move(left_by)) {}
  FootprintBuilder(const FootprintBuilder&) = delete;
  FootprintBuilder& operator=(const FootprintBuilder&) = delete;
  ~FootprintBuilder() = default;

  void note(const Call& call);
  void hide(const std::string& how);

  /// Adds the calls since the last time to the footprint. Those after the first time are the leftovers'.
  const Footprint& settle(bool left_processes);

 private:
  /// A port, an abstract socket or an IPC object.
  struct Endpoint {
    Call::Target target = Call::Target::Port;
    std::string name;
    bool is_bound = false;
    bool is_assigned = false;
    bool was_in_use = false;  ///< By a process that is not the test's
  };

  std::string resolve(const Call& call);
  void note_path(const Call& call);
  bool is_private(const Call& call, std::string_view real_path);
  void note_listing(const std::string& folder);
  void note_device(const Call& call, const std::string& real_path);
  void note_endpoint(const Call& call, std::string_view kind);
  void note_process(ProcessId process);
  static std::optional<Touch> judge(const Endpoint& endpoint, bool left_processes);
  void add(Touch touch);

  const Roots roots_;
  const std::function<std::optional<std::string>(ProcessId)> left_by_;
  PathResolver resolver_;
  ModuleSearchFilter listings_{[this](const std::string& folder) { note_listing(folder); }};

  std::unordered_map<std::string, PathHistory> paths_;
  std::map<std::string, Endpoint> endpoints_;
  Accesses others_;
  std::set<ProcessId> callers_;
  std::set<ProcessId> processes_;  ///< Those that it has signalled or looked at
  bool has_ended_ = false;
  Footprint footprint_;
};

}  // namespace interlock
