#pragma once

#include <string>
#include <string_view>

#include "evidence/event.hpp"
#include "platform/handle.hpp"

namespace interlock {

enum class Color { Bold = 1, Dim = 2, Red = 31, Green = 32, Yellow = 33, Cyan = 36 };

struct Style {
  bool has_colors = false;

  /// Colours on a terminal, unless NO_COLOR is set.
  static Style of(const Handle& stream);

  std::string paint(Color color, std::string_view text) const;
  /// A state's word and a time, in columns that every line about a job shares.
  std::string state_and_time(Color color, std::string_view word, std::string_view time) const;
};

/// How wide those columns are, with the gap after them.
constexpr std::size_t kStateAndTimeWidth = 23;

Color color_of(JobState state);

/// These count a character as one column, and take valid UTF-8.
std::size_t width_of(std::string_view text);
std::string cut_at_end(std::string_view text, std::size_t columns);
/// Generated test names differ at either end.
std::string cut_in_middle(std::string_view text, std::size_t columns);

}  // namespace interlock
