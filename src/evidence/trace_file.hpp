#pragma once

#include <iosfwd>

#include "evidence/run_record.hpp"

namespace interlock {

/// Writes the text of tool-trace.json. Spans that would take it past `limit` bytes are counted instead;
/// the default leaves the closing members room under what a reader accepts.
void write_trace(std::ostream& stream, const RunRecord& run, const Catalog& catalog,
                 std::size_t limit = kMaxFileBytes - (std::size_t{8} << 20));

/// The catalog in a tool-trace.json, without its limitations.
Catalog read_catalog(const fs::path& file);

}  // namespace interlock
