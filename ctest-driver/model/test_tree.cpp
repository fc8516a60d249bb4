#include "model/test_tree.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/environment.hpp"
#include "model/adoption.hpp"
#include "model/build_tree.hpp"
#include "model/keywords.hpp"
#include "model/machine_facts.hpp"
#include "model/native_facts.hpp"
#include "model/program_lookup.hpp"
#include "platform/files.hpp"
#include "platform/lock_files.hpp"

namespace interlock {
namespace {

bool is_within(const fs::path& path, const fs::path& folder) {
  return lies_in(path.generic_string(), folder.generic_string());
}

// Where each test file's folder lies, by its real path.
class Folders {
 public:
  Folders(std::vector<EnabledTree> trees, const fs::path& start)
      : trees_(std::move(trees)), start_(real_path(start)) {
    if (trees_.empty()) {
      throw Error("the list of tests that ctest recorded names no build tree");
    }
    for (auto& tree : trees_) {
      tree.build = real_path(tree.build);
    }
  }

  const fs::path& start() const { return start_; }

  // A later note on the same tree is the project's own, and replaces the wrapper's guess.
  const EnabledTree* tree_around(const fs::path& folder) const {
    const EnabledTree* best = nullptr;
    for (const auto& tree : trees_) {
      if (is_within(folder, tree.build) && (best == nullptr || is_within(tree.build, best->build))) {
        best = &tree;
      }
    }
    return best;
  }

  const EnabledTree& top() const {
    const auto* around = tree_around(start_);
    return around == nullptr ? trees_.front() : *around;
  }

  struct Facts {
    const EnabledTree* tree;
    bool below_start;
  };
  const Facts& of(const std::string& folder) {
    auto known = facts_.find(folder);
    if (known == facts_.end()) {
      const auto real = real_path(folder);
      const auto* tree = tree_around(real);
      known = facts_.emplace(folder, Facts{tree == nullptr ? &top() : tree, is_within(real, start_)}).first;
    }
    return known->second;
  }

 private:
  std::vector<EnabledTree> trees_;
  fs::path start_;
  std::unordered_map<std::string, Facts> facts_;
};

std::string declared_kind(const RecordedTest& test) {
  const auto* kind = test.last("_INTERLOCK_KIND");
  return kind == nullptr ? "" : *kind;
}

bool is_declaration_only(const RecordedTest& test) {
  return test.name.starts_with("interlock-declaration-") &&
         (!declared_kind(test).empty() || test.command[0] == kNotAvailable);
}

bool refers_to_others(const RecordedTest& test) {
  return std::ranges::any_of(test.properties, [](const Property& property) {
    return property.key == "INTERLOCK_DEPENDS_ON" ||
           (property.key.starts_with("_INTERLOCK_WORD_") && property.value == "DEPENDS_ON");
  });
}

// The rest of the tree may hold declarations and prerequisites. For a parallel run it also tells which
// tests a whole run would put in order.
std::vector<RecordedTest> tests_outside(const Recording& recording, Folders& folders, bool parallel) {
  const EnabledTree& top = folders.top();
  if (top.build == folders.start() || folders.tree_around(folders.start()) == nullptr ||
      !fs::exists(top.build / "CTestTestfile.cmake")) {
    return {};
  }
  const bool needed = top.has_declarations || std::ranges::any_of(recording.tests, refers_to_others);
  std::vector<RecordedTest> tests;
  try {
    if (needed || parallel) {
      tests = record_tests(open_build_tree(top.build), recording.configuration).tests;
    }
  } catch (const UsageError&) {
    // Plain CTest runs this folder however broken the others are, and no run can start their tests.
    if (needed) {
      throw;
    }
  }
  std::erase_if(tests, [&](const RecordedTest& test) { return folders.of(test.folder).below_start; });
  return tests;
}

TestDeclaration declare_test(const RecordedTest& test, const EnabledTree& tree, bool outside) {
  TestDeclaration declared{.name = test.name,
                           .place = place_of(test),
                           .project = tree.project,
                           .strict = tree.strict,
                           .trees_isolation = tree.isolation.kinds,
                           .outside = outside,
                           .native = native_facts_of(test)};
  const auto kind = declared_kind(test);
  for (const auto known : {JobKind::Suite, JobKind::Tool, JobKind::Service}) {
    if (kind == kind_name(known)) {
      declared.kind = known;
      declared.policies.push_back(command_keywords(test, kind));
    }
  }
  if (auto properties = property_keywords(test); !properties.values.empty() || !properties.problems.empty()) {
    declared.policies.push_back(std::move(properties));
  }
  return declared;
}

// Without a configuration, a multi-config tree gives declarations no properties, and so no kind.
void declare_other(const RecordedTest& test, Adopter& adopter, Declarations& into) {
  const auto kind = declared_kind(test);
  const auto* name = test.last("_INTERLOCK_NAME");
  if (name == nullptr) {
    return;
  }
  NamedDeclaration declared{*name, command_keywords(test, kind)};
  if (kind == "adoption") {
    into.suites.push_back(adopter.adopt(std::move(declared)));
  } else {
    (kind == "program" ? into.programs : into.resources).push_back(std::move(declared));
  }
}

std::string without_links(const std::string& path) {
  return real_path(path).string();
}

}  // namespace

Strings TestTree::labels_of(std::size_t job) const {
  Strings labels = tests[job].all("LABELS");
  for (const Strings* more : {&tests[job].folder_labels, &graph.jobs[job].policy().labels}) {
    labels.insert(labels.end(), more->begin(), more->end());
  }
  std::ranges::sort(labels);
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  return labels;
}

std::string TestTree::directory_of(std::size_t job) const {
  const auto& chosen = graph.jobs[job].policy().working_directory;
  return chosen ? (fs::path(tests[job].folder) / *chosen).string() : tests[job].working_directory(start);
}

// A build tree may have been copied to a machine that lacks its sources.
std::string workspace_identity(const TestTree& tree) {
  return folder_identity(fs::exists(tree.workspace) ? tree.workspace : tree.start);
}

LearnedScopes learned_scopes(const TestTree& tree) {
  return {workspace_identity(tree), folder_identity(tree.build_folder())};
}

TestTree understand_recording(Recording recording, const fs::path& start, const std::string& spec_option,
                              bool parallel, ClaimsUse claims) {
  Folders folders(recording.trees, start);
  TestTree tree{.start = start,
                .top = folders.top(),
                .started_above = folders.tree_around(folders.start()) == nullptr,
                .custom_was_replaced = recording.custom_was_replaced,
                .workspace = workspace_of(folders.top().source),
                .version = recording.version,
                .configuration = recording.configuration};
  for (const EnabledTree& one : recording.trees) {
    std::ranges::copy(one.isolation.keep, std::back_inserter(tree.isolate_keep));
  }
  if (const auto& spec = spec_option.empty() ? recording.spec_file : spec_option; !spec.empty()) {
    tree.spec_file = start / spec;
  }
  const auto named_claims = environment_value(kClaimsVariable);
  tree.claims_file = named_claims ? path_from_shell(*named_claims) : tree.top.source / kClaimsFile;
  const bool has_claims = claims != ClaimsUse::None && has_claims_file(tree.claims_file);
  auto outside = tests_outside(recording, folders, parallel || has_claims);
  Declarations declarations{.build = {tree.top.build.string(), without_links}};
  std::vector<const RecordedTest*> others;
  // Jobs that a run may leave out come last, so that the numbers of the rest never change.
  const auto take = [&](std::vector<RecordedTest>& tests, bool is_outside, bool optional_kinds) {
    for (auto& test : tests) {
      const auto kind = declared_kind(test);
      if (test.command.empty() || (kind == "tool" || kind == "service") != optional_kinds) {
        continue;
      }
      if (is_declaration_only(test)) {
        others.push_back(&test);
        continue;
      }
      tree.spec_is_generated =
          tree.spec_is_generated || (!is_outside && tree.version >= CmakeVersion{3, 28} &&
                                     test.last("GENERATED_RESOURCE_SPEC_FILE") != nullptr);
      declarations.tests.push_back(declare_test(test, *folders.of(test.folder).tree, is_outside));
      tree.tests.push_back(std::exchange(test, {}));
    }
  };
  tree.tests.reserve(recording.tests.size());
  declarations.tests.reserve(recording.tests.size());
  for (const bool is_outside : {false, true}) {
    take(is_outside ? outside : recording.tests, is_outside, false);
    take(is_outside ? outside : recording.tests, is_outside, true);
  }
  Adopter adopter(tree.tests);
  for (const auto* other : others) {
    declare_other(*other, adopter, declarations);
  }
  const auto machine = read_machine_facts(tree.spec_file);
  tree.machine_jobs = machine.job_slots.has_value();
  tree.graph = build_graph(std::move(declarations), machine);
  if (has_claims) {
    auto& learned = tree.graph.learned.emplace(
        apply_claims_file(read_claims_file(tree.claims_file), tree.graph.jobs, learned_scopes(tree)));
    if (claims == ClaimsUse::Learning) {
      learned.digest.clear();
      learned.is_learned.assign(learned.is_learned.size(), false);
    }
  }
  tree.lacks_named_claims = named_claims && !has_claims && claims == ClaimsUse::Full;
  return tree;
}

}  // namespace interlock
