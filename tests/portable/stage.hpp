#pragma once

#include <map>
#include <set>

#include "base/file.hpp"
#include "lease/board.hpp"
#include "platform/poller.hpp"
#include "platform/process_identity.hpp"
#include "process/capture.hpp"

namespace interlock::testing {

/// Letters from outside every one-byte code page, and one from outside the basic plane.
constexpr const char* kForeignName = "grüße 日本 🔒";

/// Only a failing test waits this long.
constexpr Micros kPatience = 120 * kSecond;

/// A command for actor.cpp.
Strings actor(const Strings& role);

/// `interlock exec <options> -- <command>`
Strings exec(const Strings& options, const Strings& command);

/// The line to an actor. It ends when the line is closed.
struct Actor {
  Channel line;
  Handle process;

  bool has_ended() const { return wait_readable(process, 0); }
  bool ends() const { return wait_readable(process, kPatience); }
  bool answers();
  void dismiss() { line = {}; }
};

/// One test's folder, lock folder and children. Children that are left at the end are killed.
class Stage {
 public:
  Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage();

  fs::path folder() const { return scratch_.path() / kForeignName; }
  fs::path locks() const { return folder() / "locks"; }
  const std::string& address() const { return listener_.address(); }

  Captured run(const Strings& command) const;
  ProcessId start(const Strings& command);
  ExitStatus finish(ProcessId child);

  /// Waits for an actor in this role to call.
  Actor meet(const std::string& role);
  bool has_caller() const { return !met_.empty() || wait_readable(listener_.handle(), 0); }

  /// Waits until the board has this many tickets.
  Board board_with(std::size_t tickets) const;

  Strings environment;

 private:
  ScratchFolder scratch_;
  Listener listener_;
  std::multimap<std::string, Actor> met_;
  std::set<ProcessId> children_;
};

}  // namespace interlock::testing
