#pragma once

#include <cstdint>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "platform/handle.hpp"

/// A private network, private temp folders or both, which several process trees can enter. Only Linux has
/// them.
namespace interlock {

/// The machine refuses a step of making a sandbox, which what() names.
struct SandboxDenied : std::runtime_error {
  SandboxDenied(const std::string& step, std::string how_to_allow)
      : std::runtime_error(step), remedy(std::move(how_to_allow)) {}
  std::string remedy;  ///< A sentence for an administrator; may be empty
};

/// The real paths of the folders that a sandbox replaces.
const std::vector<std::string>& temp_folders();

/// All paths are absolute and normal. Those of `kept` and `made` lie in temp_folders().
struct SandboxLayout {
  bool network = false;
  std::string store;           ///< An empty folder for the temp files; none if those are not private
  std::set<std::string> kept;  ///< These stay as they are outside
  std::set<std::string> made;  ///< These are empty folders, unless they are kept
};

/// What processes in a private network have tried in vain.
struct NetworkMisses {
  std::int64_t outside = 0;
  std::int64_t closed_ports = 0;
};

/// It lasts as long as any copy of its handles, or any process inside.
class Sandbox {
 public:
  /// `companion` is kept open with it. Throws SandboxDenied.
  Sandbox(const SandboxLayout& layout, Handle companion);
  /// From another process's copy_handles().
  explicit Sandbox(std::vector<Numbered> handles) : handles_(std::move(handles)) {}

  /// Their numbers are negative, so they can travel with a program's descriptors.
  std::vector<Numbered> copy_handles() const;

  /// Moves a new child inside, where it has to choose its working folder again. This allocates nothing, and
  /// sets errno if it fails.
  bool enter() const;
  /// The same, for good, for a process that has joined all its other threads. Throws std::system_error.
  void take_in_this_process() const;

  /// These look inside through a child process, and throw std::system_error if that fails.
  bool accepts_on_port(int port) const;
  NetworkMisses network_misses() const;
  /// Whether it has temp files or IPC objects that it was not made with. Only its maker can tell.
  bool holds_files() const;

 private:
  std::vector<Numbered> handles_;
  std::set<std::string> own_folders_;   ///< The private temp folders, and those that were made in them
  std::set<std::string> mount_points_;  ///< Of what is kept
};

}  // namespace interlock
