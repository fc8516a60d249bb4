#include "cli/view.hpp"

#include <iostream>
#include <limits>
#include <memory>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cli/evidence_choice.hpp"
#include "report/server.hpp"

namespace interlock {
namespace {

struct ViewOptions {
  EvidenceChoice evidence;
  std::optional<int> port;
};

// After `interlock run &`, the run needs a moment to make its folder and write its plan.
fs::path await_latest_run(const EvidenceChoice& choice) {
  const Micros deadline = steady_now() + 3 * kSecond;
  const bool is_build_tree = fs::exists(fs::path(choice.test_dir) / "CTestTestfile.cmake");
  while (is_build_tree && steady_now() < deadline) {
    try {
      return choice.folder();
    } catch (const UsageError&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
  return choice.folder();
}

ServedRuns runs_to_serve(const EvidenceChoice& choice) {
  if (!choice.evidence_dir.empty()) {
    return {choice.folder(), nullptr};
  }
  return {await_latest_run(choice), [&choice] { return choice.folder(); }};
}

int view(const ViewOptions& options) {
  const int port = options.port.value_or(0);
  if (port < 0 || port > std::numeric_limits<std::uint16_t>::max()) {
    throw UsageError("--port must be from 0 to 65535");
  }
  serve_evidence(runs_to_serve(options.evidence), static_cast<std::uint16_t>(port),
                 [](const std::string& url) {
                   std::cout << url << '\n';
                   flush_standard_output();
                 });
  return 0;
}

}  // namespace

Verb view_verb() {
  auto options = std::make_shared<ViewOptions>();
  return {
      "view", "Serve a run's report on loopback, following the run while it is live",
      "It prints the report's URL and serves until Ctrl-C. It only reads, and only the folders of runs.\n"
      "For a build tree the URL opens the latest run, and an open page tells of a newer one.\n"
      "The URL holds a secret: whoever has it can read those folders, commands and logs included.",
      options->evidence.options({{"--port", &options->port, "PORT", "Listen here (default: any free port)"}}),
      [options] { return view(*options); }};
}

}  // namespace interlock
