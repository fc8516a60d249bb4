#pragma once

#include <string>
#include <string_view>

namespace interlock {

/// The text that CTest matches, made in the plainest way, to check OutputSearch against.
inline std::string as_ctest_reads(std::string_view output) {
  std::string text;
  while (!output.empty()) {
    const auto end = output.find_first_of(std::string_view("\n\0", 2));
    auto line = output.substr(0, end);
    output.remove_prefix(end == std::string_view::npos ? output.size() : end + 1);
    while (end != std::string_view::npos && line.ends_with('\r')) {
      line.remove_suffix(1);
    }
    const auto holds = [&](const std::string& name) {
      return line.find("</" + name + ">", line.find("<" + name + ">")) != std::string_view::npos;
    };
    if (!holds("CTestDetails") && !holds("CTestLabel")) {
      text.append(line) += '\n';
    }
  }
  return text;
}

}  // namespace interlock
