#pragma once

#include <string>
#include <vector>

#include "evidence/run_record.hpp"

/// What jobs printed, for people to read.
namespace interlock {

/// The jobs that ran and made the run red by their own doing, the first causes first.
std::vector<std::size_t> jobs_to_blame(const RunRecord& run);

/// The tests and tools that were running when they were cancelled.
std::vector<std::size_t> interrupted_jobs(const RunRecord& run);

/// The attempt whose output tells what went wrong: the last that did not pass. Null if no such output was
/// kept.
const Attempt* failed_attempt(const JobRecord& job);

/// Output that cannot harm a terminal. What a carriage return would overwrite goes, colours stay if asked,
/// other cursor controls go, and any control character that is left is spelt out.
std::string readable_output(std::string_view bytes, bool keep_colors);

struct OutputEnd {
  std::string text;  ///< Readable and indented. It ends in a line break, unless it is empty
  bool is_whole = true;
};

constexpr std::size_t kWholeOutput = SIZE_MAX;

/// The last lines of a log, each cut if it is very long.
OutputEnd output_end(const fs::path& log, std::size_t lines, bool keep_colors = false);

/// In place of the output of a job that could not be started: its command and folder, indented. Otherwise
/// empty.
std::string unstarted_text(const RunRecord& run, std::size_t job);

/// For `explain`: how the output of the job's failed attempt ends, under a heading. Empty if it has none.
std::string failure_output_text(const RunRecord& run, std::size_t job, const fs::path& folder,
                                std::size_t lines);

}  // namespace interlock
