#include "process/transcript.hpp"

#include <algorithm>

namespace interlock {
namespace {

bool holds_element(std::string_view line, std::string_view open, std::string_view close) {
  const auto start = line.find(open);
  return start != std::string_view::npos && line.find(close, start + open.size()) != std::string_view::npos;
}

}  // namespace

bool Transcript::end_line() {
  const auto line = std::string_view(text_).substr(line_start_);
  if (line.find("<CTest") != std::string_view::npos &&
      (holds_element(line, "<CTestDetails>", "</CTestDetails>") ||
       holds_element(line, "<CTestLabel>", "</CTestLabel>"))) {
    text_.resize(line_start_);
    return false;
  }
  text_ += '\n';
  line_start_ = text_.size();
  return true;
}

void Transcript::append(std::string_view bytes, const std::function<void()>& on_line) {
  std::string mended;
  if (bytes.find('\0') != std::string_view::npos) {
    mended = bytes;
    std::ranges::replace(mended, '\0', '\n');
    bytes = mended;
  }
  while (!bytes.empty()) {
    const auto length = std::min(bytes.find('\n'), bytes.size());
    text_.append(bytes.substr(0, length));
    if (length == bytes.size()) {
      return;
    }
    bytes.remove_prefix(length + 1);
    while (text_.size() > line_start_ && text_.back() == '\r') {
      text_.pop_back();
    }
    if (end_line() && on_line) {
      on_line();
    }
  }
}

std::string Transcript::finish() {
  if (text_.size() > line_start_) {
    end_line();
  }
  line_start_ = 0;
  return std::move(text_);
}

}  // namespace interlock
