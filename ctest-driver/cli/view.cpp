#include "cli/view.hpp"

#include <iostream>
#include <limits>
#include <memory>

#include "base/error.hpp"
#include "cli/evidence_choice.hpp"
#include "report/server.hpp"

namespace interlock {
namespace {

struct ViewOptions {
  EvidenceChoice evidence;
  std::optional<int> port;
};

int view(const ViewOptions& options) {
  const int port = options.port.value_or(0);
  if (port < 0 || port > std::numeric_limits<std::uint16_t>::max()) {
    throw UsageError("--port must be from 0 to 65535");
  }
  serve_evidence(options.evidence.folder(), static_cast<std::uint16_t>(port), [](const std::string& url) {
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
      "It prints the report's URL and serves until Ctrl-C. It only reads, and only the run's folder.\n"
      "The URL holds a secret: whoever has it can read the folder, commands and logs included.",
      options->evidence.options({{"--port", &options->port, "PORT", "Listen here (default: any free port)"}}),
      [options] { return view(*options); }};
}

}  // namespace interlock
