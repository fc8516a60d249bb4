#include "model/presets.hpp"

#include <map>
#include <set>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "model/build_tree.hpp"
#include "platform/machine.hpp"

namespace interlock {
namespace {

class PresetFiles {
 public:
  PresetFiles(fs::path source, std::string name) : source_(std::move(source)), name_(std::move(name)) {}

  void read(const fs::path& file) {  // NOLINT(misc-no-recursion): each file is read once
    if (!fs::exists(file) || !seen_.insert(fs::canonical(file)).second) {
      return;
    }
    const Json document = Json::parse(read_file(file), nullptr, true, true);
    for (Json preset : document.value("testPresets", Json::array())) {
      preset["fileDir"] = file.parent_path().string();
      presets_[preset.at("name")] = preset;
    }
    for (const Json& included : document.value("include", Json::array())) {
      read(file.parent_path() / expand(included, file.parent_path().string()));
    }
  }

  bool has_preset() const { return presets_.contains(name_); }

  Strings arguments() const {
    const Json preset = resolved(name_, 0);
    Strings arguments;
    const auto at = [&](const char* pointer) { return preset.value(Json::json_pointer(pointer), Json()); };
    const auto text_of = [&](const Json& value) {
      return value.is_string() ? expand(value, preset.at("fileDir")) : value.dump();
    };
    for (const auto& [pointer, option] : kOptions) {
      if (const Json value = at(pointer); value == true) {
        arguments.emplace_back(option);
      } else if (value.is_string() || value.is_number()) {
        arguments.insert(arguments.end(), {std::string(option), text_of(value)});
      }
    }
    if (const Json index = at("/filter/include/index"); index.is_object()) {
      Strings fields;
      for (const char* key : {"start", "end", "stride"}) {
        fields.push_back(index.contains(key) ? index[key].dump() : "");
      }
      for (const Json& number : index.value("specificTests", Json::array())) {
        fields.push_back(number.dump());
      }
      arguments.insert(arguments.end(), {"-I", join(fields, ",")});
    }
    if (const Json repeat = at("/execution/repeat"); repeat.is_object()) {
      arguments.insert(arguments.end(),
                       {"--repeat", text_of(repeat.at("mode")) + ":" + text_of(repeat.at("count"))});
    }
    return arguments;
  }

 private:
  static constexpr auto kOptions = std::to_array<std::pair<const char*, std::string_view>>(
      {{"/filter/include/name", "-R"},
       {"/filter/include/label", "-L"},
       {"/filter/include/index", "-I"},
       {"/filter/include/useUnion", "-U"},
       {"/filter/exclude/name", "-E"},
       {"/filter/exclude/label", "-LE"},
       {"/filter/exclude/fixtures/any", "-FA"},
       {"/filter/exclude/fixtures/setup", "-FS"},
       {"/filter/exclude/fixtures/cleanup", "-FC"},
       {"/execution/jobs", "-j"},
       {"/execution/timeout", "--timeout"},
       {"/execution/stopOnFailure", "--stop-on-failure"},
       {"/execution/noTestsAction", "--no-tests"},
       {"/execution/enableFailover", "-F"},
       {"/execution/resourceSpecFile", "--resource-spec-file"},
       {"/execution/showOnly", "--show-only"},
       {"/output/quiet", "-Q"}});

  // A preset's own value wins, then that of its first parent. These three are inherited whole.
  static void inherit(Json& child, const Json& parent) {  // NOLINT(misc-no-recursion)
    for (const auto& [key, value] : parent.items()) {
      if (!child.contains(key)) {
        child[key] = value;
      } else if (value.is_object() && child[key].is_object() && key != "index" && key != "fixtures" &&
                 key != "repeat") {
        inherit(child[key], value);
      }
    }
  }

  Json resolved(const std::string& name, int depth) const {  // NOLINT(misc-no-recursion)
    Json preset = presets_.at(name);
    const Json inherits = depth < kMaxJsonDepth ? preset.value("inherits", Json::array()) : Json::array();
    for (const Json& parent : inherits.is_array() ? inherits : Json::array({inherits})) {
      inherit(preset, resolved(parent, depth + 1));
    }
    return preset;
  }

  // ctest has already put the preset's environment into ours.
  std::string expand(std::string text, const std::string& file_folder) const {
    const std::map<std::string, std::string> macros{
        {"sourceDir", source_.generic_string()},
        {"sourceParentDir", source_.parent_path().generic_string()},
        {"sourceDirName", source_.filename().string()},
        {"presetName", name_},
        {"fileDir", file_folder},
        {"hostSystemName", system_name()},
        {"dollar", "$"}};
    for (auto at = text.find('$'); at != std::string::npos; at = text.find('$', at)) {
      const auto open = text.find('{', at);
      const auto close = text.find('}', open);
      const auto space = text.substr(at + 1, open - at - 1);
      if (close == std::string::npos || (!space.empty() && space != "env" && space != "penv")) {
        ++at;
        continue;
      }
      const auto name = text.substr(open + 1, close - open - 1);
      const auto value = space.empty() ? macros.at(name) : environment_value(name).value_or("");
      text.replace(at, close + 1 - at, value);
      at += value.size();
    }
    return text;
  }

  fs::path source_;
  std::string name_;
  std::set<fs::path> seen_;
  std::map<std::string, Json> presets_;
};

}  // namespace

std::optional<Strings> preset_arguments(const std::string& name, const std::string& file,
                                        const fs::path& start) try {
  // PWD is stale when ctest was not started from a shell, so the tree's own sources are tried first.
  for (const auto& source : {open_build_tree(start).top.source, path_from_shell("").parent_path()}) {
    PresetFiles files(source, name);
    if (file.empty()) {
      files.read(source / "CMakePresets.json");
      files.read(source / "CMakeUserPresets.json");
    } else {
      files.read(path_from_shell(file));
    }
    if (files.has_preset()) {
      return files.arguments();
    }
  }
  return std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace interlock
