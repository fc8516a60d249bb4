#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "platform/call_watch.hpp"

namespace interlock {

/// Passes on the listings of folders, but for those by which Python searches for modules.
class ModuleSearchFilter {
 public:
  explicit ModuleSearchFilter(std::function<void(const std::string& folder)> on_listing)
      : on_listing_(std::move(on_listing)) {}

  /// It must be given every call on a path.
  void note(const Call& call, const std::string& real_path);
  /// Passes on those that are still in doubt.
  void flush();

 private:
  struct Thread {
    std::string path;  ///< Of its latest calls
    int stats = 0;
    bool opened = false;
    bool listed = false;
    bool in_doubt = false;  ///< Whether that listing was a search
    std::set<std::string> searched;
  };

  void note_listing(Thread& thread, ProcessId id, const std::string& folder);

  std::function<void(const std::string&)> on_listing_;
  std::map<ProcessId, Thread> threads_;
};

}  // namespace interlock
