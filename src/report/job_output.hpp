#pragma once

#include <string>
#include <vector>

#include "evidence/run_record.hpp"

/// What jobs printed, for people to read.
namespace interlock {

/// The jobs that ran and made the run red by their own doing, the first causes first.
std::vector<std::size_t> jobs_to_blame(const RunRecord& run);

/// The attempt whose output tells what went wrong: the last that did not pass. Null if none has a log.
const Attempt* failed_attempt(const JobRecord& job);

/// Output that cannot harm a terminal. Carriage returns become line breaks, colours stay if asked, other
/// cursor controls go, and any control character that is left is spelt out.
std::string readable_output(std::string_view bytes, bool keep_colors);

struct OutputEnd {
  std::string text;  ///< Readable and indented. It ends in a line break, unless it is empty
  bool is_whole = true;
};

constexpr std::size_t kWholeOutput = SIZE_MAX;

/// The last lines of a log; fewer if they are very long.
OutputEnd output_end(const fs::path& log, std::size_t lines, bool keep_colors = false);

/// For `explain`: how the output of the job's failed attempt ends, under a heading. Empty if it has none.
std::string failure_output_text(const RunRecord& run, std::size_t job, const fs::path& folder,
                                std::size_t lines);

}  // namespace interlock
