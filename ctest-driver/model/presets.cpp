#include "model/presets.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "platform/machine.hpp"
#include "platform/process.hpp"

namespace interlock {

std::optional<TestPreset> TestPreset::find(const std::string& name, const fs::path& folder,
                                           const fs::path& file, const Strings& environment) try {
  TestPreset preset(name, folder, environment);
  if (file.empty()) {
    preset.read(folder / "CMakePresets.json");
    preset.read(folder / "CMakeUserPresets.json");
  } else {
    preset.read(file);
  }
  return preset.presets_.contains(name) ? std::optional(std::move(preset)) : std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;  // ctest says best what is wrong with the files
}

void TestPreset::read(const fs::path& file) {  // NOLINT(misc-no-recursion): each file is read once
  if (!fs::exists(file) || std::ranges::count(files_, fs::canonical(file)) > 0) {
    return;
  }
  files_.push_back(fs::canonical(file));
  const Json document = Json::parse(read_file(file), nullptr, true, true);
  for (const Json& preset : document.value("testPresets", Json::array())) {
    presets_[preset.at("name")] = preset;
  }
  for (const Json& included : document.value("include", Json::array())) {
    read(file.parent_path() / expand(included, file));
  }
}

// To CTest an empty string is no value.
// NOLINTNEXTLINE(misc-no-recursion)
Json TestPreset::field_of(const std::string& name, const Json::json_pointer& pointer, int depth) const {
  const auto preset = presets_.find(name);
  if (preset == presets_.end() || depth > kMaxJsonDepth) {
    return {};
  }
  if (const Json& own = preset->second; own.contains(pointer) && own[pointer] != Json("")) {
    return own[pointer];
  }
  // Iterating over a single name gives that name.
  for (const Json& parent : preset->second.value("inherits", Json::array())) {
    if (Json inherited = field_of(parent.is_string() ? parent.get<std::string>() : "", pointer, depth + 1);
        !inherited.is_null()) {
      return inherited;
    }
  }
  return {};
}

std::string TestPreset::text(const std::string& pointer) const {
  const Json value = field(pointer);
  return value.is_string() ? expand(value, files_.front()) : "";
}

// Inside ctest, the preset's environment is already ours.
std::string TestPreset::variable(const std::string& space, const std::string& name) const {
  if (space == "penv") {
    return find_variable(environment_, name).value_or("");
  }
  const Json own = field_of(name_, Json::json_pointer("/environment") / name, 0);
  return environment_value(name).value_or(own.is_string() ? own.get<std::string>() : "");
}

std::string TestPreset::expand(std::string text, const fs::path& file) const {
  const std::map<std::string, std::string> macros{{"sourceDir", folder_.generic_string()},
                                                  {"sourceParentDir", folder_.parent_path().generic_string()},
                                                  {"sourceDirName", folder_.filename().string()},
                                                  {"fileDir", file.parent_path().generic_string()},
                                                  {"hostSystemName", system_name()},
                                                  {"presetName", name_},
                                                  {"dollar", "$"}};
  for (auto at = text.find('$'); at != std::string::npos; at = text.find('$', at)) {
    const auto open = text.find('{', at);
    const auto close = text.find('}', open);
    if (close == std::string::npos) {
      break;
    }
    const auto space = text.substr(at + 1, open - at - 1);
    const auto name = text.substr(open + 1, close - open - 1);
    if (space == "env" || space == "penv" || (space.empty() && macros.contains(name))) {
      const auto value = space.empty() ? macros.at(name) : variable(space, name);
      text.replace(at, close + 1 - at, value);
      at += value.size();
    } else {
      ++at;
    }
  }
  return text;
}

}  // namespace interlock
