#include "model/ctest_arguments.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <span>

namespace interlock {
namespace {

enum class Arity { Nothing, Value, TwoValues, TheRest };

struct OptionGroup {
  OptionRole role;
  Arity takes;
  std::string_view options;  ///< Commas join the spellings of one option
};

constexpr auto kOptionGroups = std::to_array<OptionGroup>({
    {OptionRole::Filter, Arity::Value,
     "-R,--tests-regex -E,--exclude-regex -L,--label-regex -LE,--label-exclude -FA,--fixture-exclude-any "
     "-FS,--fixture-exclude-setup -FC,--fixture-exclude-cleanup -I,--tests-information -U,--union "
     "--tests-from-file --exclude-from-file"},
    {OptionRole::Filter, Arity::Nothing, "--rerun-failed"},
    {OptionRole::Setting, Arity::Value,
     "--preset --presets-file -j,--parallel -C,--build-config --timeout --stop-time --overwrite --no-tests "
     "--resource-spec-file --test-load --schedule-random-seed --interactive-debug-mode -W,--max-width "
     "--test-output-size-passed --test-output-size-failed --test-output-truncation --group,--track "
     "--http-header --submit-index"},
    {OptionRole::Setting, Arity::Nothing,
     "-Q,--quiet -V,--verbose -VV,--extra-verbose --debug --progress "
     "--output-on-failure --no-label-summary --no-subproject-summary --no-compress-output --http1.0 "
     "--tomorrow-tag --force-new-ctest-process --show-line-numbers"},
    {OptionRole::Task, Arity::Value,
     "-S,--script,-SP,--script-new-process,-SR,--script-run -D,--dashboard -T,--test-action -M,--test-model "
     "-A,--add-notes --extra-submit -O,--output-log --output-junit --test-dir,--build-dir --source-dir "
     "--repeat --repeat-until-fail --collect-instrumentation --test-timeout --build-target --build-run-dir "
     "--build-exe-dir --build-generator --build-generator-platform --build-generator-toolset --build-project "
     "--build-makeprogram --build-config-sample"},
    {OptionRole::Task, Arity::Nothing,
     "-N,--show-only,--print-labels -F --stop-on-failure --schedule-random --list-presets --build-noclean "
     "--build-nocmake --build-two-config"},
    {OptionRole::Task, Arity::TwoValues, "--build-and-test"},
    {OptionRole::Task, Arity::TheRest, "-- --build-options --test-command"},
});

struct KnownOption {
  std::string name;
  OptionRole role;
  Arity takes;
};

const KnownOption* known_option(std::string_view spelling) {
  static const auto by_spelling = [] {
    std::map<std::string, KnownOption, std::less<>> options;
    for (const auto& [role, takes, list] : kOptionGroups) {
      for (const auto& option : split(list, " ")) {
        const Strings spellings = split(option, ",");
        for (const auto& one : spellings) {
          options[one] = {spellings.front(), role, takes};
        }
      }
    }
    return options;
  }();
  const auto found = by_spelling.find(spelling);
  return found == by_spelling.end() ? nullptr : &found->second;
}

// CMake 4.0 has a new parser, in which any value may follow '=' and none that looks like an option may
// follow a space.
constexpr CmakeVersion kNewParser{4, 0};
// From this version on, -j needs no value.
constexpr CmakeVersion kBareLevel{3, 29};

std::optional<CtestArgument> with_attached_value(const std::string& word, CmakeVersion version) {
  const auto end = word.find_first_of(version >= kNewParser ? "= " : "=");
  const auto spelling = word.substr(0, end);
  const KnownOption* option = known_option(spelling);
  if (option != nullptr && (version >= kNewParser || spelling == "--preset" || spelling == "--show-only" ||
                            spelling == "--no-tests")) {
    return CtestArgument{option->name, word.substr(end + 1), option->role, {word}};
  }
  if (word.starts_with("-j") || word.starts_with("-D")) {
    return CtestArgument{word.substr(0, 2), word.substr(2), known_option(word.substr(0, 2))->role, {word}};
  }
  return std::nullopt;
}

// How many of the words that follow the option are its own.
std::size_t values_taken(const KnownOption& option, std::span<const std::string> rest, CmakeVersion version) {
  if (option.takes == Arity::TheRest) {
    return rest.size();
  }
  const bool takes_none = (option.name == "-U" || option.name == "--no-tests") && version < kNewParser;
  if (option.takes == Arity::Nothing || takes_none || rest.empty()) {
    return 0;
  }
  const bool may_lack_value = version >= (option.name == "-j" ? kBareLevel : kNewParser);
  const bool is_option =
      rest[0].starts_with('-') && std::isdigit(static_cast<unsigned char>(rest[0][1])) == 0;
  if (may_lack_value && is_option) {
    return 0;
  }
  return option.takes == Arity::TwoValues ? std::min<std::size_t>(2, rest.size()) : 1;
}

}  // namespace

CtestArguments::CtestArguments(const Strings& words, CmakeVersion version) {
  for (std::span rest(words); !rest.empty();) {
    const std::string& word = rest.front();
    const KnownOption* option = known_option(word);
    // Before 4.4 "--" ends nothing.
    if (option != nullptr && (word != "--" || version >= CmakeVersion{4, 4})) {
      const auto own = rest.first(1 + values_taken(*option, rest.subspan(1), version));
      all_.push_back({option->name, own.size() > 1 ? own[1] : "", option->role, {own.begin(), own.end()}});
      // At the end it lacks its value, and must not take a word that we add instead.
      if (rest.size() == 1 && values_taken(*option, rest, {}) > 0 && version < kNewParser) {
        all_.back().words.emplace_back();
        if (word != "-j" && !(word == "--parallel" && version >= kBareLevel)) {
          all_.pop_back();
        }
      }
      rest = rest.subspan(own.size());
      continue;
    }
    if (option == nullptr && word.starts_with('-')) {
      all_.push_back(
          with_attached_value(word, version).value_or(CtestArgument{word, "", OptionRole::Unknown, {word}}));
    }
    rest = rest.subspan(1);
  }
}

std::optional<std::string> CtestArguments::last(std::string_view name) const {
  const auto found = std::ranges::find(all_.rbegin(), all_.rend(), name, &CtestArgument::name);
  return found == all_.rend() ? std::nullopt : std::optional(found->value);
}

Strings CtestArguments::words_with(const Strings& more,
                                   std::initializer_list<std::string_view> without) const {
  Strings words;
  Strings for_tests;
  for (const CtestArgument& argument : all_) {
    if (std::ranges::count(without, argument.name) == 0) {
      std::ranges::copy(argument.words, std::back_inserter(argument.name == "--" ? for_tests : words));
    }
  }
  words.insert(words.end(), more.begin(), more.end());
  words.insert(words.end(), for_tests.begin(), for_tests.end());
  return words;
}

}  // namespace interlock
