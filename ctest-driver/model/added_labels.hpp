#pragma once

#include <string>
#include <string_view>

#include "model/test_tree.hpp"

namespace interlock {

/// Gives CTest the labels that a test has from its folder and its policy.
///
/// As a property they would also reach every earlier test of the same name. A directory's labels do not:
/// they reach the tests that still have ctest's own folder as their working directory. So where it
/// matters, every test is moved out of that folder once it has its labels.
class AddedLabels {
 public:
  /// `command` is the name by which set_directory_properties() is known.
  AddedLabels(const TestTree& tree, std::string_view command);

  /// Adds name and value pairs, and returns code that goes between the job's add_test() and those.
  std::string add_to(Strings& properties, std::size_t job) const;

  /// If so, every test must be given a WORKING_DIRECTORY that ends in a dot.
  bool moves_tests() const { return moves_tests_; }

 private:
  Strings labels_of(std::size_t job) const;

  const TestTree& tree_;
  std::string_view command_;
  bool moves_tests_ = false;
};

}  // namespace interlock
