#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/recording.hpp"
#include "plan/declarations.hpp"

namespace interlock {

/// Finds the tests of adopting suites.
class Adopter {
 public:
  explicit Adopter(const std::vector<RecordedTest>& tests) : tests_(tests) {}

  /// Takes the selectors out of a suite's keywords and finds the tests that any of them picks.
  AdoptingSuite adopt(NamedDeclaration suite);

 private:
  using Index = std::unordered_map<std::string, std::vector<std::size_t>>;

  const std::vector<std::size_t>& named(const std::string& name);
  const std::vector<std::size_t>& labeled(const std::string& label);
  std::vector<std::size_t> picked_by(const std::string& keyword, const std::string& value);

  const std::vector<RecordedTest>& tests_;
  std::optional<Index> by_name_;  ///< Each is made when first needed
  std::optional<Index> by_label_;
};

}  // namespace interlock
