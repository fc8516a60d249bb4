#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/channel.hpp"
#include "platform/handle.hpp"
#include "platform/sandbox.hpp"

namespace interlock {

using ProcessId = std::int64_t;

struct ExitStatus {
  int code = 0;
  int signal = 0;  ///< Not zero if a signal or an exception ended it
};

/// How to start a program. It gets exactly these descriptors.
struct Spawn {
  std::vector<std::string> command;  ///< The first is a path; it is not searched for
  std::vector<std::string> environment;
  std::string directory;  ///< Empty for the caller's
  /// From process_traits(). If empty, the child leads a process group of its own, out of Ctrl-C's reach.
  std::string traits;
  std::vector<Numbered> handles;
  /// The child is killed if its parent dies.
  bool tied_to_parent = false;
  /// The child starts inside it. `directory` must then be absolute.
  std::shared_ptr<const Sandbox> sandbox;
};

/// What a child of this process would inherit besides its environment and descriptors: the process
/// group, processor affinity, descriptor limit and ignored signals. Opaque, and valid within one terminal
/// session.
std::string process_traits();

/// Lets this process open as many descriptors as its hard limit allows.
void raise_descriptor_limit();

/// Throws std::system_error if the program cannot be run.
ProcessId spawn(const Spawn& request);

/// Waits for a child to end.
ExitStatus wait_for_child(ProcessId child);

void send_signal(ProcessId child, int signal);
void kill_child(ProcessId child);

/// A copy of this program that outlives the caller's process group, with no standard streams.
struct Helper {
  ProcessId id = 0;
  Channel channel;
};
Helper start_helper(const std::string& role);

/// In a helper: the channel to whoever started it.
Channel helper_channel();

std::string own_program();
std::vector<std::string> own_environment();

/// The program's arguments as UTF-8, without its name. Call it first: it also makes the standard streams
/// binary.
std::vector<std::string> own_arguments(int count, char** values);

/// A Windows shell finds a batch file by its name alone. CTest does not.
enum class BatchFiles { SuffixNeeded, SuffixOptional };

/// The program in a folder of PATH, if any has it.
std::optional<std::string> find_on_path(const std::string& name,
                                        BatchFiles batch_files = BatchFiles::SuffixNeeded);

/// Whether this user may run the file.
bool may_be_run(const std::string& path);

/// ".exe", or nothing.
std::string program_suffix();

}  // namespace interlock
