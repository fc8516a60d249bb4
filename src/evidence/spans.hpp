#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "evidence/run_record.hpp"

namespace interlock {

struct AttemptOfJob {
  std::size_t job = 0;
  const Attempt* attempt = nullptr;
};

/// An attempt that started and was seen to end, with all that the trace and the exports say of it.
struct Span {
  std::size_t job = 0;
  const Attempt& attempt;
  const event::Ended& end;
  const PlannedJob& declared;
  const RunOrigin& origin;
  std::string_view status;  ///< "succeeded", "failed" or "unknown"
  std::string executable_digest;
  /// The attempts of its prerequisites that it followed. For an adopting suite, that of the job that ended
  /// last.
  std::vector<AttemptOfJob> links;
};

/// The waits that came between an attempt's request and its start.
std::vector<const Wait*> waits_before(const JobRecord& job, const Attempt& attempt);

/// Visits the spans in the plan's order.
void for_each_span(const RunRecord& run, const std::function<void(const Span&)>& visit);

}  // namespace interlock
