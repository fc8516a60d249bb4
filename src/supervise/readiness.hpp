#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "platform/process_tree.hpp"
#include "process/expression.hpp"

namespace interlock {

/// How to tell that a service is ready. One of the first three is set.
struct ReadinessCheck {
  int port = 0;
  std::optional<std::string> output;  ///< Matched against each line
  Strings command;                    ///< Run again and again until it succeeds
  Micros timeout = 0;                 ///< Zero for none
};

/// Whether something listens on that loopback port, in the network that the service has.
bool port_accepts_for(const Spawn& service, int port);

class ReadinessWatch {
 public:
  /// A command gets the service's environment, folder and sandbox.
  ReadinessWatch(const ReadinessCheck& check, const Spawn& service);

  void observe(std::string_view output);

  /// Probes if that is due. Throws std::system_error if the command cannot be run.
  bool reached(ProcessTree& tree);
  Micros next_probe() const { return next_probe_; }

 private:
  int port_;
  std::optional<Expression> output_;
  Spawn command_;
  std::string line_;
  bool command_running_ = false;
  bool reached_ = false;
  Micros next_probe_;
};

}  // namespace interlock
