#include "model/added_labels.hpp"

#include "model/cmake_text.hpp"

namespace interlock {

AddedLabels::AddedLabels(const TestTree& tree, std::string_view command) : tree_(tree), command_(command) {
  for (std::size_t job = 0; job < tree.tests.size() && !moves_tests_; ++job) {
    moves_tests_ = tree.graph.jobs[job].has_namesake && !labels_of(job).empty();
  }
}

Strings AddedLabels::labels_of(std::size_t job) const {
  Strings labels = tree_.tests[job].folder_labels;
  const Strings& from_policy = tree_.graph.jobs[job].policy().labels;
  labels.insert(labels.end(), from_policy.begin(), from_policy.end());
  return labels;
}

std::string AddedLabels::add_to(Strings& properties, std::size_t job) const {
  const Strings labels = labels_of(job);
  if (labels.empty()) {
    return {};
  }
  if (tree_.graph.jobs[job].has_namesake) {
    return cmake_call(command_, {"PROPERTIES", "LABELS", make_list(labels)});
  }
  properties.insert(properties.end(), {"LABELS", make_list(labels)});
  return {};
}

}  // namespace interlock
