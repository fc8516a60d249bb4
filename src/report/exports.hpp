#pragma once

#include <iosfwd>

#include "evidence/run_record.hpp"

/// A run's spans and waits for other viewers. Like the trace, they hold no content.
namespace interlock {

/// The Trace Event JSON that Perfetto reads: a lane for each concurrent attempt or wait, and a flow for
/// each prerequisite.
void write_perfetto(std::ostream& stream, const RunRecord& run);

/// An OTLP/JSON ExportTraceServiceRequest. Prerequisites are links, and waits are span events.
void write_otlp(std::ostream& stream, const RunRecord& run);

}  // namespace interlock
