#include "model/ctest_options.hpp"

#include <algorithm>
#include <map>

#include "base/environment.hpp"
#include "model/cmake_text.hpp"
#include "model/presets.hpp"
#include "platform/machine.hpp"
#include "platform/process.hpp"

namespace interlock {
namespace {

// Each option that takes a value, by all of its spellings. Those we ignore matter too: a value may look
// like an option.
const std::map<std::string, std::string, std::less<>>& valued_options() {
  static const auto options = [] {
    std::map<std::string, std::string, std::less<>> by_spelling;
    for (const auto& spellings : split(
             "-R,--tests-regex -E,--exclude-regex -L,--label-regex -LE,--label-exclude "
             "-FA,--fixture-exclude-any "
             "-FS,--fixture-exclude-setup -FC,--fixture-exclude-cleanup -I,--tests-information "
             "--tests-from-file --exclude-from-file -S,--script,-SP,--script-new-process,-SR,--script-run "
             "--preset --presets-file --repeat --repeat-until-fail --timeout --resource-spec-file "
             "--overwrite "
             "-C,--build-config -D,--dashboard -T,--test-action -M,--test-model -O,--output-log "
             "-W,--max-width "
             "-A,--add-notes --group,--track --test-dir --source-dir --build-dir --output-junit --test-load "
             "--stop-time --submit-index --extra-submit --http-header --interactive-debug-mode "
             "--schedule-random-seed --test-output-size-passed --test-output-size-failed "
             "--test-output-truncation --no-tests",
             " ")) {
      const auto names = split(spellings, ",");
      for (const auto& name : names) {
        by_spelling[name] = names.front();
      }
    }
    return by_spelling;
  }();
  return options;
}

struct Given {
  std::string option;
  std::string value;
};

std::vector<Given> split_options(const Strings& arguments, CmakeVersion version) {
  std::vector<Given> given;
  for (std::size_t at = 0; at < arguments.size() && arguments[at] != "--"; ++at) {
    const auto& word = arguments[at];
    // Before 4.0 few options take their value after '='; ctest ignores the others, or refuses them.
    const bool joins = version >= CmakeVersion{4, 0} || word.starts_with("--preset=") ||
                       word.starts_with("--show-only=") || word.starts_with("--no-tests=");
    const auto equals = joins ? word.find('=') : std::string::npos;
    const auto name = word.substr(0, equals);
    const bool more = at + 1 < arguments.size();
    const auto attached = equals == std::string::npos ? "" : word.substr(equals + 1);
    if (const auto valued = valued_options().find(name); valued != valued_options().end()) {
      given.push_back({valued->second, equals == std::string::npos && more ? arguments[++at] : attached});
    } else if (name == "-U" || name == "--union") {
      // From 4.0 it needs a value, which means nothing. Earlier versions ignore one.
      given.push_back({"-U", "ON"});
    } else if (word == "-j" || word == "--parallel") {
      given.push_back({"-j", more && !arguments[at + 1].starts_with('-') ? arguments[++at] : ""});
    } else if (word.starts_with("-j") || name == "--parallel") {
      given.push_back({"-j", equals == std::string::npos ? word.substr(2) : attached});
    } else {
      given.push_back({name, attached});
    }
  }
  return given;
}

bool is_any(const std::string& option, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, option) > 0;
}

class OptionReader {
 public:
  OptionReader(const fs::path& start, CmakeVersion version) : start_(start), version_(version) {}

  void read(const Given& given) {
    const auto& [option, value] = given;
    if (option == "-j") {
      set_slots(value);
    } else if (is_any(option, {"-N", "--show-only", "--print-labels"})) {
      options.listing = true;
    } else if (is_any(option, {"-Q", "--quiet"})) {
      options.quiet = true;
    } else if (option == "-S") {
      options.hidden = options.selection_hidden = true;
    } else if (is_any(option, {"-F", "--out-of-date"})) {
      options.selection_hidden = true;
    } else if (option == "--timeout") {
      options.timeout = positive_seconds(value);
    } else if (option == "--overwrite" && value.starts_with("TimeOut=")) {
      options.dashboard_timeout = positive_seconds(value.substr(value.find('=') + 1));
    } else if (option == "--repeat" || option == "--repeat-until-fail") {
      set_repeat(option == "--repeat" ? value : "until-fail:" + value);
    } else if (option == "--stop-on-failure") {
      options.stop_on_failure = true;
    } else if (option == "--stop-time") {
      options.has_stop_time = true;
    } else if (option == "--no-tests" && value != "default") {
      options.no_tests_is_error = value == "error";
    } else if (option == "--resource-spec-file") {
      options.spec_file = typed_file(value);
    } else {
      read_filter(option, value);
    }
  }

  // Before 3.29 a missing or zero level means one.
  void set_slots(const std::string& value) {
    const int level = std::max(0, static_cast<int>(leading_number(value)));
    if (version_ < CmakeVersion{3, 29}) {
      options.slots = std::max(1, level);
    } else {
      options.slots = trim(value).empty() ? std::max(2, static_cast<int>(usable_processors())) : level;
    }
  }

  void read_dashboard_settings() {
    const auto ini = start_ / "CTestConfiguration.ini";
    const auto file = fs::exists(ini) ? ini : start_ / "DartConfiguration.tcl";
    for (const auto& line : fs::exists(file) ? split(read_file(file), "\r\n") : Strings()) {
      if (line.starts_with("TimeOut:")) {
        options.dashboard_timeout =
            positive_seconds(line.substr(0, line.find('.')).substr(line.find(':') + 1));
      }
    }
  }

  CtestOptions options;

 private:
  static std::optional<Micros> positive_seconds(const std::string& text) {
    const Micros time = from_seconds(leading_number(text));
    return time > 0 ? std::optional(time) : std::nullopt;
  }

  std::string typed_file(const std::string& path) const {
    return (fs::exists(start_ / path) ? start_ / path : path_from_shell(path)).string();
  }

  void set_repeat(const std::string& value) {
    const auto mode = value.substr(0, value.find(':'));
    options.rounds = static_cast<int>(leading_number(value.substr(value.find(':') + 1)));
    options.repeat = mode == "until-pass" ? Repeat::UntilPass : Repeat::UntilFail;
    options.repeat = mode == "after-timeout" ? Repeat::AfterTimeout : options.repeat;
    options.repeat = options.rounds > 1 ? options.repeat : Repeat::Never;
  }

  void read_filter(const std::string& option, const std::string& value) {
    if (option == "--rerun-failed") {
      options.filters.push_back(option);
      options.rerun_failed = options.names_tests = true;
    } else if (is_any(option, {"-R", "-E", "-L", "-LE", "-FA", "-FS", "-FC", "-U", "-I", "--tests-from-file",
                               "--exclude-from-file"})) {
      const bool is_file =
          option.ends_with("-file") || (option == "-I" && fs::is_regular_file(typed_file(value)));
      options.filters.insert(options.filters.end(), {option, is_file ? typed_file(value) : value});
      options.names_tests =
          options.names_tests || (is_any(option, {"-R", "-L", "--tests-from-file"}) && !value.empty());
      options.filters_by_label = options.filters_by_label || option.starts_with("-L");
    }
  }

  const fs::path& start_;
  CmakeVersion version_;
};

std::string last_value(const std::vector<Given>& given, std::string_view option) {
  const auto found = std::ranges::find(given.rbegin(), given.rend(), option, &Given::option);
  return found == given.rend() ? "" : found->value;
}

}  // namespace

CtestOptions read_ctest_options(const Strings& arguments, const fs::path& start, CmakeVersion version) {
  OptionReader reader(start, version);
  reader.read_dashboard_settings();
  if (const auto level = find_variable(own_environment(), "CTEST_PARALLEL_LEVEL")) {
    reader.set_slots(*level);
  }
  reader.options.no_tests_is_error =
      version >= CmakeVersion{3, 26} && environment_value("CTEST_NO_TESTS_ACTION") == "error";
  auto given = split_options(arguments, version);
  if (const auto preset = last_value(given, "--preset"); !preset.empty()) {
    const auto implied = preset_arguments(preset, last_value(given, "--presets-file"), start);
    const auto before = split_options(implied.value_or(Strings()), version);
    given.insert(given.begin(), before.begin(), before.end());
    reader.options.hidden = reader.options.selection_hidden = !implied;
  }
  for (const auto& option : given) {
    reader.read(option);
  }
  // A script need not have read the file that names them, and CTest drops them in any case.
  if (!reader.options.hidden) {
    reader.options.ignored_tests = expand_list(environment_value("INTERLOCK_IGNORED_TESTS").value_or(""));
  }
  return reader.options;
}

}  // namespace interlock
