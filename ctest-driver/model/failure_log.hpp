#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"

/// LastTestsFailed.log, from which ctest --rerun-failed takes test numbers. `start` is where ctest runs.
namespace interlock {

struct FailedTest {
  std::size_t number = 0;
  std::string name;
  bool operator==(const FailedTest&) const = default;
};

/// Those of the newest log; each dashboard has its own. With none, CTest reruns every test.
std::vector<FailedTest> read_failure_log(const fs::path& start);

/// Makes these the tests that CTest reruns.
void write_failure_log(const fs::path& start, const std::vector<FailedTest>& failed);

void remove_failure_logs(const fs::path& start);

}  // namespace interlock
