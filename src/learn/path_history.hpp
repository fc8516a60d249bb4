#pragma once

#include <string>

#include "learn/footprint.hpp"
#include "platform/call_watch.hpp"

namespace interlock {

/// One test's calls on one path, and what they amount to. A call's result is never known, so the path is
/// looked at before the first change and again when the test has ended.
class PathHistory {
 public:
  /// The call has yet to be made, unless it only reads.
  void note(Call::Action action, bool is_private, const std::string& real_path);

  /// Sets all but the resource.
  Touch judge(const std::string& real_path) const;

 private:
  Access access_given(const PathFacts& after, const std::string& real_path) const;

  PathFacts before_;
  std::string content_before_;  ///< A digest, if the test had the content and so could put it back
  int changes_ = 0;
  bool was_read_ = false;
  bool has_differed_ = false;
  bool looked_first_ = false;
  bool is_made_ = false;
  bool is_locked_ = false;
  bool is_linked_ = false;
  bool is_bound_ = false;
  bool is_reached_ = false;  ///< A socket on which another test's process, or an outside one, listens
  bool is_private_ = false;
};

}  // namespace interlock
