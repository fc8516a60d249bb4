#include "model/recording.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <ranges>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "model/cmake_text.hpp"
#include "model/flattened_lists.hpp"

namespace interlock {
namespace {

using Arguments = std::span<const std::string_view>;

// Carries out the statements as CTest would.
class Replay {
 public:
  explicit Replay(const fs::path& start) : start_(start), folder_(start.string()) { note_folder(folder_); }

  void change_directory(std::string_view real_path) {
    if (!real_path.empty() && real_path != std::exchange(real_folder_, real_path)) {
      const auto named = folder_names_.find(std::string(real_path));
      folder_ = named == folder_names_.end() ? std::string(real_path) : named->second;
    }
  }

  void apply(std::string_view command, Arguments arguments) {
    if (command == "add_test") {
      add_test(arguments);
    } else if (command == "set_tests_properties") {
      set_for_tests(arguments);
    } else if (command == "set_directory_properties") {
      const Arguments words = split_at_properties(arguments).second;
      for (std::size_t at = 0; at + 1 < words.size(); at += 2) {
        set_for_folder({std::string(words[at]), std::string(words[at + 1])});
      }
    } else {
      note(arguments);
    }
  }

  Recording finish() {
    if (!ended_) {
      throw Error("the list of tests that ctest recorded is cut short");
    }
    return std::move(recording_);
  }

 private:
  void add_test(Arguments arguments) {
    if (arguments.size() < 2) {
      throw UsageError("a test file in " + folder_ + " calls add_test() without a command");
    }
    auto& namesakes = named_[arguments[0]];
    if (!namesakes.empty()) {
      auto& previous = recording_.tests[namesakes.back()];
      previous.own_properties = previous.properties.size();
    }
    namesakes.push_back(recording_.tests.size());
    recording_.tests.push_back(
        {std::string(arguments[0]), Strings(arguments.begin() + 1, arguments.end()), folder_});
  }

  static std::pair<Arguments, Arguments> split_at_properties(Arguments arguments) {
    const auto keyword =
        static_cast<std::size_t>(std::ranges::find(arguments, "PROPERTIES") - arguments.begin());
    return {arguments.first(keyword), arguments.subspan(std::min(keyword + 1, arguments.size()))};
  }

  void set_for_tests(Arguments arguments) {
    const auto [names, words] = split_at_properties(arguments);
    for (const Property& property : read_test_properties(words)) {
      for (const auto name : names) {
        for (const std::size_t test : named_[name]) {
          recording_.tests[test].properties.push_back(property);
        }
      }
    }
  }

  // CTest compares the text, and knows the folder in which it started by a path that may pass through links.
  bool is_current_folder(const fs::path& directory) const {
    std::error_code absent;
    return directory.string() == folder_ ||
           (folder_ == start_.string() && directory.is_absolute() && directory.has_filename() &&
            directory == directory.lexically_normal() && fs::equivalent(directory, start_, absent));
  }

  void set_for_folder(const Property& property) {
    for (auto& test : property.key == "LABELS" ? std::span(recording_.tests) : std::span<RecordedTest>()) {
      const auto* directory = test.last("WORKING_DIRECTORY");
      if (is_current_folder(directory == nullptr ? test.folder : *directory)) {
        std::ranges::move(expand_list(property.value), std::back_inserter(test.folder_labels));
      }
    }
  }

  // CTest knows a folder by the path through which it came there.
  void note_folder(const std::string& path) {
    std::error_code absent;
    folder_names_[fs::canonical(path, absent).generic_string()] = path;
    real_folder_ = {};
  }

  void note(Arguments arguments) {
    if (arguments.size() == 2 && arguments[0] == "folder") {
      note_folder(arguments[1].empty() ? start_.string() : std::string(arguments[1]));
    } else if (arguments.size() == 6 && arguments[0] == "tree") {
      recording_.trees.push_back({arguments[1], arguments[2], std::string(arguments[3]), is_on(arguments[4]),
                                  !arguments[5].empty()});
    } else if (arguments.size() == 3 && arguments[0] == "isolate" && !recording_.trees.empty()) {
      recording_.trees.back().isolation = {
          arguments[1].empty() ? std::nullopt : std::optional(parse_isolation(arguments[1])),
          expand_list(std::string(arguments[2]))};
    } else if (arguments.size() == 1 && arguments[0] == "custom-was-replaced") {
      recording_.custom_was_replaced = true;
    } else if (arguments.size() == 4 && arguments[0] == "end") {
      recording_.version = CmakeVersion::parse(arguments[1]);
      recording_.configuration = arguments[2];
      recording_.spec_file = arguments[3];
      ended_ = true;
    }
  }

  const fs::path& start_;
  std::string folder_;
  std::string_view real_folder_;
  std::unordered_map<std::string, std::string> folder_names_;  ///< By real path
  Recording recording_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> named_;
  bool ended_ = false;
};

}  // namespace

const std::string* RecordedTest::last(std::string_view key) const {
  const auto found = std::ranges::find(properties.rbegin(), properties.rend(), key, &Property::key);
  return found == properties.rend() ? nullptr : &found->value;
}

bool RecordedTest::flag(std::string_view key) const {
  const auto* value = last(key);
  return value != nullptr && is_on(*value);
}

Strings RecordedTest::all(std::string_view key) const {
  Strings elements;
  for (const auto& property : properties) {
    if (property.key == key) {
      std::ranges::move(expand_list(property.value), std::back_inserter(elements));
    }
  }
  return elements;
}

std::string RecordedTest::working_directory(const fs::path& start) const {
  const auto* directory = last("WORKING_DIRECTORY");
  if (directory == nullptr) {
    return folder;
  }
  // CTest cannot change to an empty one, and so does not run the test.
  return directory->empty() ? "" : (start / *directory).string();
}

CmakeVersion CmakeVersion::parse(std::string_view text) {
  auto parts = split(text, ".");
  parts.resize(3);
  const auto number = [&](std::size_t at) { return parse_number<int>(parts[at]).value_or(0); };
  return {number(0), number(1), number(2)};
}

Recording parse_recording(std::string_view text, const fs::path& start) {
  constexpr std::size_t kLeastFields = 8;
  auto separator = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), separator.size() + 1));
  // On Windows, CMake writes each line feed as CR LF, within arguments too.
  std::string as_given;
  if (separator.ends_with('\r')) {
    separator.remove_suffix(1);
    as_given = boost::algorithm::replace_all_copy(std::string(text), "\r\n", "\n");
    text = as_given;
  }
  const auto next_field = [&] {
    const auto end = separator.empty() ? std::string_view::npos : text.find(separator);
    if (end == std::string_view::npos) {
      throw Error("the list of tests that ctest recorded is malformed");
    }
    const auto field = text.substr(0, end);
    text.remove_prefix(end + separator.size());
    return field;
  };
  Replay replay(start);
  std::vector<std::string_view> arguments;
  while (!text.empty()) {
    const auto command = next_field();
    const auto count = parse_number<std::size_t>(next_field()).value_or(0);
    replay.change_directory(next_field());
    arguments.clear();
    while (arguments.size() < std::max(count, kLeastFields)) {
      arguments.push_back(next_field());
    }
    replay.apply(command, Arguments(arguments).first(count));
  }
  return replay.finish();
}

}  // namespace interlock
