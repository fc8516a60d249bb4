#pragma once

#include "cli/console.hpp"
#include "cli/ctest_output.hpp"
#include "display/display.hpp"

namespace interlock {

/// Interlock's own display in place of ctest's output.
class DisplayConsole : public Console {
 public:
  /// It looks up the usual times itself.
  explicit DisplayConsole(Display::Options options);

  void connect(Spawn& ctest) override { ctest_.connect(ctest); }
  Micros watch(Poller& poller) override;
  void service(const Poller& poller) override;
  void begin(const fs::path& evidence) override { display_.begin(evidence); }
  void announce(const std::string& line) override;
  void end(const Ending& ending, const Handle& interrupt) override;

 protected:
  Display& display() { return display_; }

 private:
  Display display_;
  CtestOutput ctest_;
};

}  // namespace interlock
