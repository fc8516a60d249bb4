// The command that CTest runs for each test: interlock-launch <address> <step> <real command>...
// It hands everything that it inherited to the run's coordinator, and ends as the job did. It is a program
// of its own, and a small one, because it starts once for every test.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iterator>

#include "launcher/protocol.hpp"
#include "platform/poller.hpp"
#include "platform/process.hpp"
#include "platform/signals.hpp"

namespace interlock {
namespace {

constexpr std::int64_t kForever = std::int64_t{1} << 50;
constexpr std::int64_t kPatienceWithTimer = 10000000;

void print(const Handle& output, std::string_view text) {
  while (!text.empty()) {
    Poller poller;
    poller.add(output, Poller::Interest::Writable);
    poller.wait(kForever);
    text.remove_prefix(write_some(output, text));
  }
}

void print_file(const Handle& output, const std::string& path) {
  if (std::FILE* file = path.empty() ? nullptr : std::fopen(path.c_str(), "rb")) {
    std::vector<char> block(std::size_t{1} << 16);
    while (const auto count = std::fread(block.data(), 1, block.size(), file)) {
      print(output, {block.data(), count});
    }
    static_cast<void>(std::fclose(file));
    static_cast<void>(std::remove(path.c_str()));
  }
}

int fail(const std::string& problem) {
  static_cast<void>(std::fputs(("interlock: " + problem + "\n").c_str(), stderr));
  return 1;
}

// The request is ready before the call, so that the coordinator wakes once for both.
Channel request_launch(const std::vector<std::string>& arguments) {
  Message request{
      {std::string(launch::kRequest), arguments[1], process_traits(), std::to_string(arguments.size() - 2)},
      inherited_handles()};
  request.parts.insert(request.parts.end(), arguments.begin() + 2, arguments.end());
  std::ranges::move(own_environment(), std::back_inserter(request.parts));
  Channel coordinator = Channel::connect(arguments[0]);
  coordinator.send(request);
  return coordinator;
}

// CTest signals a test only when its timer runs out. The launcher then stays for the job's last output.
class Signals {
 public:
  const Handle& handle() const { return signals_.handle(); }
  bool timer_ran_out() const { return timer_ran_out_; }

  /// Zero if there is none.
  int take_stop(const Channel& coordinator) {
    while (const auto received = signals_.take()) {
      if (!received->from_parent) {
        return received->signal;
      }
      timer_ran_out_ = true;
      coordinator.send({{std::string(launch::kTimerRanOut)}});
    }
    return 0;
  }

 private:
  StopSignals signals_{StopSignals::Also::TimeoutSignals};
  bool timer_ran_out_ = false;
};

int end_as_told(const std::vector<std::string>& reply, Signals& signals) {
  const Handle output = standard_output();
  print(output, reply.at(launch::kMarker));
  print_file(output, reply.at(launch::kHeldBack));
  print(output, reply.at(launch::kText));
  if (reply[launch::kAwaitTimer] == launch::kUntilKilled) {
    Poller().wait(kPatienceWithTimer);
  } else if (reply[launch::kAwaitTimer] == launch::kUntilSignalled && !signals.timer_ran_out()) {
    wait_readable(signals.handle(), kPatienceWithTimer);
  }
  if (const int signal = std::stoi(reply[launch::kSignal]); signal != 0) {
    die_by_signal(signal);
  }
  return std::stoi(reply[launch::kExitCode]);
}

// Dies of the signal, unless that is zero.
void report_signal(const Channel& coordinator, int signal) {
  coordinator.send({{std::string(launch::kSignalled), std::to_string(signal)}});
  if (signal != 0) {
    die_by_signal(signal);
  }
}

int launch_job(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) {
    return fail("ctest started a test that Interlock did not expect it to select, so the test has no leases");
  }
  Signals signals;
  Channel coordinator = request_launch(arguments);
  while (!coordinator.closed()) {
    Poller poller;
    poller.add(coordinator.handle());
    poller.add(signals.handle());
    poller.wait(kForever);
    if (const int signal = poller.ready(signals.handle()) ? signals.take_stop(coordinator) : 0; signal != 0) {
      report_signal(coordinator, signal);
    }
    while (const auto message = coordinator.poll()) {
      if (message->parts.at(0) != launch::kAskSignal) {
        return end_as_told(message->parts, signals);
      }
      report_signal(coordinator, signals.take_stop(coordinator));
    }
  }
  return fail("the run's coordinator is gone, so this test has no result");
}

}  // namespace
}  // namespace interlock

int main(int count, char** values) {
  try {
    return interlock::launch_job(interlock::own_arguments(count, values));
  } catch (const std::exception& error) {
    return interlock::fail(error.what());
  }
}
