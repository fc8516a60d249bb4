#include "process/expression_syntax.hpp"

#include <algorithm>

namespace interlock {
namespace {

// CMake demands this of anything under * or +.
bool must_consume(const ExpressionSyntax& syntax) {  // NOLINT(misc-no-recursion)
  using enum ExpressionSyntax::Kind;
  if (syntax.kind == Sequence) {
    return std::ranges::any_of(syntax.parts, must_consume);
  }
  if (syntax.kind == Group) {
    return std::ranges::all_of(syntax.parts, must_consume);
  }
  return syntax.kind == Byte || syntax.kind == Plus;
}

// CMake has no counted repeats and no class escapes: a backslash only makes the next byte literal.
class ExpressionParser {
 public:
  using Kind = ExpressionSyntax::Kind;
  using Parsed = std::optional<ExpressionSyntax>;

  ExpressionParser(std::string_view pattern, int most_groups) : rest_(pattern), groups_left_(most_groups) {}

  Parsed parse() {
    Parsed whole = alternatives();
    return rest_.empty() ? std::move(whole) : std::nullopt;
  }

 private:
  bool next_is(std::string_view any) const {
    return !rest_.empty() && any.find(rest_[0]) != std::string_view::npos;
  }

  unsigned char take() {
    const auto byte = static_cast<unsigned char>(rest_[0]);
    rest_.remove_prefix(1);
    return byte;
  }

  bool skip(std::string_view any) {
    const bool there = next_is(any);
    rest_.remove_prefix(there ? 1 : 0);
    return there;
  }

  static ExpressionSyntax one_of(const std::bitset<256>& bytes) { return {Kind::Byte, {}, bytes}; }

  Parsed alternatives() {  // NOLINT(misc-no-recursion): bounded by the number of groups
    ExpressionSyntax group{Kind::Group};
    do {
      ExpressionSyntax& sequence = group.parts.emplace_back();
      while (!rest_.empty() && !next_is("|)")) {
        Parsed part = piece();
        if (!part) {
          return std::nullopt;
        }
        sequence.parts.push_back(std::move(*part));
      }
    } while (skip("|"));
    return group;
  }

  Parsed piece() {  // NOLINT(misc-no-recursion)
    Parsed part = atom();
    if (!part || !next_is("*+?")) {
      return part;
    }
    ExpressionSyntax repeat{Kind::Optional};
    if (const auto sign = take(); sign != '?') {
      repeat.kind = sign == '*' ? Kind::Star : Kind::Plus;
    }
    if (next_is("*+?") || (repeat.kind != Kind::Optional && !must_consume(*part))) {
      return std::nullopt;
    }
    repeat.parts.push_back(std::move(*part));
    return repeat;
  }

  Parsed atom() {  // NOLINT(misc-no-recursion)
    switch (const unsigned char byte = take()) {
      case '^':
        return ExpressionSyntax{Kind::Start};
      case '$':
        return ExpressionSyntax{Kind::End};
      case '.':
        return one_of(std::bitset<256>().set());
      case '[':
        return byte_class();
      case '(': {
        Parsed group = groups_left_-- > 0 ? alternatives() : std::nullopt;
        return skip(")") ? std::move(group) : std::nullopt;
      }
      case '*':
      case '+':
      case '?':
        return std::nullopt;
      case '\\':
        return rest_.empty() ? Parsed() : one_of(std::bitset<256>().set(take()));
      default:
        return one_of(std::bitset<256>().set(byte));
    }
  }

  Parsed byte_class() {
    const bool inverted = skip("^");
    std::bitset<256> members;
    unsigned previous = 0;
    for (bool first = true; !rest_.empty() && (first || !next_is("]")); first = false) {
      const unsigned byte = take();
      if (byte != '-' || first || rest_.empty() || next_is("]")) {
        members.set(previous = byte);
        continue;
      }
      const unsigned last = take();
      if (previous > last) {
        return std::nullopt;
      }
      while (previous < last) {
        members.set(++previous);
      }
    }
    return skip("]") ? one_of(inverted ? ~members : members) : Parsed();
  }

  std::string_view rest_;
  int groups_left_;
};

}  // namespace

std::optional<ExpressionSyntax> parse_expression(std::string_view pattern, int most_groups) {
  return ExpressionParser(pattern, most_groups).parse();
}

}  // namespace interlock
