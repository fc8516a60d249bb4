#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "platform/process.hpp"

/// Seeing the system calls by which a process tree reaches what other processes can reach too.
/// Only Linux can do it. Elsewhere all of this throws std::system_error.
namespace interlock {

/// A call that is about to be made. Its result is never known.
struct Call {
  enum class Target {
    Path,    ///< Absolute, with its links and dots still in it
    Port,    ///< Of this machine
    Socket,  ///< An abstract socket's name
    Ipc,     ///< "shm:<key>", "sem:<key>", "msg:<key>" or "mq:<name>"
    Process,
    Hidden  ///< The name says what hides it
  };
  enum class Action {
    Stat,
    Read,
    List,
    Lock,
    SetTimes,
    SetMode,  ///< Or its owner or attributes
    Write,
    MakeFolder,
    Replace,   ///< Makes or removes the name itself
    MoveAway,  ///< The old name of a rename
    LinkTo,    ///< The old name of a hard link
    Bind,
    Connect,
    Assigned,  ///< The process asks which port a socket of its own has
    Signal
  };

  Target target = Target::Path;
  Action action = Action::Stat;
  std::string name;
  ProcessId thread = 0;
  bool follows_link = true;  ///< If the path's last part is one
  bool is_program = false;   ///< It runs the file that it reads
  bool is_private = false;   ///< It creates the path the way that mkstemp or mkdtemp does
};

/// Starts one process tree and reports its calls. Each waits until the handler returns, except those that
/// only read. Once this object and any copy of listener() are gone, they all fail.
class CallWatch {
 public:
  /// The handler runs on a thread of its own, and must not throw.
  explicit CallWatch(std::function<void(const Call&)> handler);
  CallWatch(const CallWatch&) = delete;
  CallWatch& operator=(const CallWatch&) = delete;
  ~CallWatch();

  /// As spawn() does, but only once. Throws std::system_error, with the reason, where watching is impossible.
  ProcessId start(const Spawn& request);

  /// Runs `inspect` between two calls of the handler.
  void pause(const std::function<void()>& inspect);

  const Handle& listener() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Lets the calls on a CallWatch's listener through, until the last watched process has ended.
void pass_calls_through(const Handle& listener);

struct PathFacts {
  enum class Type { Absent, File, Folder, Link, Device, Other };
  Type type = Type::Absent;
  unsigned permissions = 0;
  std::int64_t size = 0;
  std::string link_target;
  std::string identity;  ///< Only of a file with several hard links; the same for each
};

/// It does not follow a link in the path's last part.
PathFacts look_at(const std::string& path);
bool may_write(const std::string& path);

/// Whether something listens on that port or socket, or that IPC object exists.
bool is_in_use(Call::Target target, const std::string& name);

}  // namespace interlock
