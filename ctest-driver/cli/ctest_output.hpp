#pragma once

#include <string>

#include "platform/poller.hpp"
#include "platform/process.hpp"

namespace interlock {

/// Takes what ctest prints while Interlock's own display stands in for it.
class CtestOutput {
 public:
  void connect(Spawn& ctest);
  void watch(Poller& poller) const;

  /// Reads what has come, and returns the warnings and errors in it as readable lines. CTest's closing words
  /// on failed tests are not among them.
  std::string read(bool has_ended = false);

  /// The last of all the rest, for when ctest itself has failed.
  std::string ending() const;

 private:
  Handle output_;
  Handle errors_;
  std::string unshown_;
  std::string partial_error_;
};

}  // namespace interlock
