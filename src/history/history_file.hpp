#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "history/history.hpp"

/// The text of a history file, which docs/internals/history-store.md describes.
namespace interlock {

/// Ends the name of each file in this format. Another format must have another.
constexpr std::string_view kHistoryExtension = ".v1";

/// The most that each piece adds to a file.
constexpr std::size_t kHistoryHeaderBytes = 64;
constexpr std::size_t kMostResultBytes = 40;
std::size_t most_run_bytes(const PastRun& run);
std::size_t most_job_bytes(std::string_view id);

std::string encode_history(const History& history);

/// Throws Error if the text is damaged. A job's older results are skipped once it has `enough_passes`.
History decode_history(std::string_view text, std::size_t enough_passes = SIZE_MAX);

/// The `interlock.durations.v1` of 0.1.0, as one imported run. Throws Error if it is damaged.
History decode_durations(std::string_view text, Micros now);

}  // namespace interlock
