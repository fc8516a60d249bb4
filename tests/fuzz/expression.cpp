// The first line is a pattern in CMake's dialect, and the rest is the text to search.

#include "process/expression.hpp"

#include "../unit/whole_output.hpp"
#include "fuzz.hpp"
#include "process/expression_syntax.hpp"
#include "process/output_search.hpp"

void interlock::fuzz::take(std::string_view input) {
  const auto pattern = input.substr(0, input.find('\n'));
  const auto text = input.substr(std::min(input.size(), pattern.size() + 1));
  const Expression expression(pattern);
  require(expression.valid() == parse_expression(pattern, Expression::kMostGroups).has_value(),
          "RE2 accepts every translation");
  require(expression.found_in(text) == expression.groups_in(text).has_value(), "both searches agree");

  // The pattern's second half is another, and the input's length picks the sizes of the pieces and the cache.
  const Strings patterns{std::string(pattern), std::string(pattern.substr(pattern.size() / 2))};
  const std::size_t piece = 1 + input.size() % 23;
  OutputSearch search(patterns, Expression::kMostGroups, input.size() % 3 * 1000);
  for (std::size_t at = 0; at < text.size(); at += piece) {
    search.read(text.substr(at, piece));
  }
  const std::string whole = as_ctest_reads(text);
  require(search.finish() == std::vector{expression.found_in(whole), Expression(patterns[1]).found_in(whole)},
          "a search in pieces finds what a search of the whole does");
}
