#include "process/expression.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <bitset>
#include <vector>

namespace interlock {
namespace {

// CMake has no counted repeats and no class escapes: a backslash only makes the next byte literal.
class Translator {
 public:
  Translator(std::string_view pattern, int most_groups) : rest_(pattern), groups_left_(most_groups) {}

  std::optional<std::string> translate() {
    return alternatives() && rest_.empty() ? std::optional(out_) : std::nullopt;
  }

 private:
  // Whether the part must consume a byte, which CMake demands of anything under * or +. None on an error.
  using Width = std::optional<bool>;

  bool next_is(std::string_view any) const {
    return !rest_.empty() && any.find(rest_[0]) != std::string_view::npos;
  }

  unsigned char take() {
    const auto byte = static_cast<unsigned char>(rest_[0]);
    rest_.remove_prefix(1);
    return byte;
  }

  void literal(unsigned byte) { out_ += fmt::format("\\x{:02x}", byte); }

  Width alternatives() {  // NOLINT(misc-no-recursion): bounded by the number of groups
    bool all_wide = true;
    while (true) {
      bool wide = false;
      while (!rest_.empty() && !next_is("|)")) {
        const Width width = piece();
        if (!width) {
          return std::nullopt;
        }
        wide = wide || *width;
      }
      all_wide = all_wide && wide;
      if (!next_is("|")) {
        return all_wide;
      }
      out_ += static_cast<char>(take());
    }
  }

  Width piece() {  // NOLINT(misc-no-recursion)
    const Width width = atom();
    if (!width || !next_is("*+?")) {
      return width;
    }
    const auto repeat = static_cast<char>(take());
    out_ += repeat;
    return (*width || repeat == '?') && !next_is("*+?") ? Width(repeat == '+') : std::nullopt;
  }

  Width atom() {  // NOLINT(misc-no-recursion)
    const unsigned char byte = take();
    switch (byte) {
      case '^':
      case '$':
        out_ += byte == '^' ? R"((?:\A))" : R"((?:\z))";
        return false;
      case '.':
        out_ += "(?s:.)";
        return true;
      case '[':
        return byte_class();
      case '(': {
        out_ += '(';
        const Width width = groups_left_-- > 0 ? alternatives() : std::nullopt;
        out_ += ')';
        return width && next_is(")") && take() != 0 ? width : std::nullopt;
      }
      case '*':
      case '+':
      case '?':
        return std::nullopt;
      default:
        if (byte == '\\' && rest_.empty()) {
          return std::nullopt;
        }
        literal(byte == '\\' ? take() : byte);
        return true;
    }
  }

  Width byte_class() {
    const bool inverted = next_is("^") && take() != 0;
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
    if (rest_.empty()) {
      return std::nullopt;
    }
    take();
    out_ += inverted ? "[^" : "[";
    for (unsigned byte = 0; byte < members.size(); ++byte) {
      if (members[byte]) {
        literal(byte);
      }
    }
    out_ += ']';
    return true;
  }

  std::string_view rest_;
  int groups_left_;
  std::string out_;
};

}  // namespace

std::optional<std::string> translate_expression(std::string_view pattern, int most_groups) {
  return Translator(pattern, most_groups).translate();
}

Expression::Expression(std::string_view pattern, int most_groups) {
  if (const auto translated = translate_expression(pattern, most_groups)) {
    re2::RE2::Options options(re2::RE2::Latin1);
    options.set_log_errors(false);
    options.set_max_mem(std::int64_t{64} << 20);
    auto compiled = std::make_shared<const re2::RE2>(*translated, options);
    compiled_ = compiled->ok() ? std::move(compiled) : nullptr;
  }
}

bool Expression::found_in(std::string_view text) const {
  return valid() && re2::RE2::PartialMatch({text.data(), text.size()}, *compiled_);
}

std::optional<Strings> Expression::groups_in(std::string_view text) const {
  std::vector<re2::StringPiece> found(
      valid() ? static_cast<std::size_t>(compiled_->NumberOfCapturingGroups()) + 1 : 0);
  if (!valid() || !compiled_->Match({text.data(), text.size()}, 0, text.size(), re2::RE2::UNANCHORED,
                                    found.data(), static_cast<int>(found.size()))) {
    return std::nullopt;
  }
  Strings groups;
  for (const auto& group : found) {
    groups.emplace_back(group.begin(), group.end());
  }
  return groups;
}

}  // namespace interlock
