#pragma once

#include <bitset>
#include <optional>
#include <string_view>
#include <vector>

namespace interlock {

/// A regular expression in CMake's dialect, parsed.
struct ExpressionSyntax {  // NOLINT(misc-no-recursion)
  enum class Kind {
    Byte,      ///< One of `bytes`
    Start,     ///< Of the whole text, not of a line
    End,       ///< Likewise
    Sequence,  ///< Each part in turn
    Group,     ///< Any one of the parts. The whole expression is one too
    Star,      ///< This and the next two repeat their only part
    Plus,
    Optional
  };

  Kind kind = Kind::Sequence;
  std::vector<ExpressionSyntax> parts;
  std::bitset<256> bytes;
};

/// None if CMake would refuse the pattern. CMake allows at most `most_groups` pairs of brackets, a number
/// that depends on its version.
std::optional<ExpressionSyntax> parse_expression(std::string_view pattern, int most_groups);

}  // namespace interlock
