// Each line is a keyword and its values, separated by tabs.

#include "plan/policy.hpp"

#include "fuzz.hpp"
#include "plan/claim_syntax.hpp"

void interlock::fuzz::take(std::string_view input) {
  Keywords keywords{.folder = "/source"};
  for (const auto& line : split(input, "\n")) {
    if (const auto words = split(line, "\t"); !words.empty()) {
      keywords.values.emplace_back(words[0], Strings(words.begin() + 1, words.end()));
    }
  }
  Policy policy;
  require(add_keywords(policy, keywords).empty() != policy.is_partial, "a refused keyword is remembered");
  require(policy.claims.size() <= kMaxClaims, "claims are within their limit");
  for (const Claim& claim : policy.claims) {
    require(as_resource_name(claim.resource) == claim.resource, "a resource's name is in its normal form");
    require(claim_text(claim).starts_with(claim.resource), "a claim can be printed");
  }
  forbidden_combinations(policy, static_cast<JobKind>(input.size() % 4));
}
