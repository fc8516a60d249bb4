#include "cli/export.hpp"

#include <iostream>
#include <memory>

#include "cli/evidence_choice.hpp"
#include "report/exports.hpp"

namespace interlock {
namespace {

struct ExportOptions {
  EvidenceChoice evidence;
  std::string format;
};

int export_trace(const ExportOptions& options) {
  const auto run = read_run(options.evidence.folder());
  (options.format == "otlp" ? write_otlp : write_perfetto)(std::cout, run);
  flush_standard_output();
  return 0;
}

}  // namespace

Verb export_verb() {
  auto options = std::make_shared<ExportOptions>();
  return {"export", "Print a run's trace for Perfetto or an OpenTelemetry collector",
          "Example:\n"
          "  interlock export --test-dir build --format perfetto > trace.json\n"
          "An export holds no arguments, environment values or output.",
          options->evidence.options({{"--format",
                                      &options->format,
                                      "FORMAT",
                                      "Trace Event JSON or OTLP/JSON",
                                      {"perfetto", "otlp"},
                                      true}}),
          [options] { return export_trace(*options); }};
}

}  // namespace interlock
