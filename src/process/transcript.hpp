#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace interlock {

/// Output in the form that expressions are matched against: a NUL ends a line as a line feed does,
/// carriage returns before either are dropped, and so are lines that only set a label or details.
class Transcript {
 public:
  /// Calls `on_line`, if given, after each line that is added.
  void append(std::string_view bytes, const std::function<void()>& on_line = {});

  /// The whole lines so far.
  std::string_view lines() const { return std::string_view(text_).substr(0, line_start_); }

  /// All of it, with an end put to an unfinished last line.
  std::string finish();

 private:
  bool end_line();

  std::string text_;
  std::size_t line_start_ = 0;
};

}  // namespace interlock
