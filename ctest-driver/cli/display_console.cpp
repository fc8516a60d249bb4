#include "cli/display_console.hpp"

#include "history/store.hpp"

namespace interlock {
namespace {

// After an interrupt, a reader that has stopped must not keep the program alive.
constexpr Micros kPatienceWithReader = 5 * kSecond;

Display::Options with_usual_times(Display::Options options) {
  options.usual_times = [](const RunPlan& plan) {
    const Durations durations = recall_durations(open_lock_folder(), plan.scope.project);
    UsualTimes usual;
    for (const PlannedJob& job : plan.jobs) {
      const auto known = durations.find(job.id);
      usual.push_back(known == durations.end() ? std::nullopt : std::optional(known->second));
    }
    return usual;
  };
  return options;
}

}  // namespace

DisplayConsole::DisplayConsole(Display::Options options) : display_(with_usual_times(std::move(options))) {}

Micros DisplayConsole::watch(Poller& poller) {
  ctest_.watch(poller);
  return display_.watch(poller);
}

void DisplayConsole::service(const Poller& poller) {
  display_.screen().print(ctest_.read(), Screen::Stream::Errors);
  display_.service(poller);
}

// A status shows each wait for as long as it lasts.
void DisplayConsole::announce(const std::string& line) {
  display_.catch_up();
  if (display_.run() == nullptr || !display_.screen().size()) {
    display_.screen().print(line, Screen::Stream::Errors);
  }
}

void DisplayConsole::end(const Ending& ending, const Handle& interrupt) {
  Screen& screen = display_.screen();
  display_.catch_up();
  screen.print(ctest_.read(true), Screen::Stream::Errors);
  display_.print_failures();
  if (!ending.summary.empty()) {
    const bool has_passed = display_.run() != nullptr && status_name(*display_.run()) == "passed";
    const auto first_end = std::min(ending.summary.find('\n'), ending.summary.size());
    screen.print(
        "\n" +
        screen.style().paint(has_passed ? Color::Green : Color::Red, ending.summary.substr(0, first_end)) +
        ending.summary.substr(first_end));
  }
  if (ending.only_ctest_failed) {
    screen.print(ctest_.ending(), Screen::Stream::Errors);
  }
  screen.drain(interrupt, ending.was_interrupted ? steady_now() + kPatienceWithReader : kNever);
}

}  // namespace interlock
