#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace interlock {

using Strings = std::vector<std::string>;

/// The text with U+FFFD for bytes that are not UTF-8.
std::string valid_utf8(std::string_view bytes);

/// Safe for a terminal: control characters become visible escapes. Line breaks stay only if asked.
std::string printable(std::string_view text, bool keep_lines = false);

/// The non-empty pieces between any of the separators.
Strings split(std::string_view text, std::string_view separators);
std::string join(const Strings& pieces, std::string_view separator);
std::string trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

/// The text, cut with "..." if it is longer than `bytes`.
std::string shortened(std::string_view text, std::size_t bytes = 200);

/// "a, b and 7 more". `omitted` counts those that are not even among the pieces.
std::string first_few(const Strings& pieces, std::size_t most, std::size_t omitted = 0);

/// Whether the path is the folder or lies beneath it, going by their text.
bool lies_in(std::string_view path, std::string_view folder);

/// Only * and ? are special: test names are full of brackets and slashes.
bool glob_matches(std::string_view glob, std::string_view text);

/// How many letters must be added, dropped or changed.
std::size_t edit_distance(std::string_view from, std::string_view to);

/// " Did you mean 'x'?" for the candidate closest to a misspelt word; empty if there are none.
std::string did_you_mean(std::string_view word, const Strings& candidates);

/// "1 job", "2 jobs"
std::string counted(std::size_t count, std::string_view noun);

/// The number that the whole text spells, if it does.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace interlock
