// The first line is a pattern in CMake's dialect, and the rest is the text to search.

#include "process/expression.hpp"

#include "fuzz.hpp"

void interlock::fuzz::take(std::string_view input) {
  const auto pattern = input.substr(0, input.find('\n'));
  const auto text = input.substr(pattern.size());
  const Expression expression(pattern);
  require(expression.valid() == translate_expression(pattern, Expression::kMostGroups).has_value(),
          "RE2 accepts every translation");
  require(expression.found_in(text) == expression.groups_in(text).has_value(), "both searches agree");
}
