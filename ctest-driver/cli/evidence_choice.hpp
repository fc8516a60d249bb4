#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "cli/verb.hpp"

namespace interlock {

/// The options by which a reader is told which run to read.
struct EvidenceChoice {
  std::string evidence_dir;
  std::string test_dir;

  /// Its own two options, then the verb's.
  std::vector<Option> options(const std::vector<Option>& more);

  /// Throws UsageError unless the options lead to a run.
  fs::path folder() const;
};

/// Throws Error if anything sent to std::cout could not be written.
void flush_standard_output();

}  // namespace interlock
