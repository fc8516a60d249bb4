#include "catalog/code_model.hpp"

#include <algorithm>
#include <sstream>

#include "evidence/json_stream.hpp"

namespace interlock {
namespace {

// The reply lists every object that any client asked for, so it does not matter how the query was made.
fs::path code_model_file(const fs::path& reply) {
  fs::path index;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(reply, error)) {
    const auto name = entry.path().filename().string();
    if (name.starts_with("index-") && name.ends_with(".json")) {
      index = std::max(index, entry.path());
    }
  }
  if (index.empty()) {
    return {};
  }
  const Json document = read_json(index);
  for (const auto& object : document.at("objects")) {
    if (object.at("kind") == "codemodel" && object.at("version").at("major") == 2) {
      return reply / object.at("jsonFile").get<std::string>();
    }
  }
  return {};
}

// Every target's artifacts are needed even for one test, and parsing whole files costs fifty times more.
Json artifacts_in(const fs::path& file) {
  constexpr std::string_view kKey = "\"artifacts\" :";
  const auto text = read_file(file);
  Json artifacts = Json::array();
  if (const auto at = text.find(kKey); at != std::string::npos) {
    std::istringstream(text.substr(at + kKey.size())) >> artifacts;
  }
  return artifacts;
}

const Json& list_at(const Json& object, const char* key) {
  static const Json none = Json::array();
  return object.contains(key) ? object[key] : none;
}

std::string command_behind(const Json& graph, const Json& item) {
  if (!item.contains("backtrace")) {
    return "";
  }
  const auto& node = graph.at("nodes").at(item["backtrace"].get<std::size_t>());
  return node.contains("command")
             ? lower_case(graph.at("commands").at(node["command"].get<std::size_t>()).get<std::string>())
             : "";
}

}  // namespace

std::optional<CodeModel> CodeModel::read(const fs::path& build_dir, const std::string& configuration) {
  const auto reply = build_dir / ".cmake" / "api" / "v1" / "reply";
  try {
    const auto file = code_model_file(reply);
    if (file.empty()) {
      return std::nullopt;
    }
    const Json document = read_json(file);
    const Json* chosen = &document.at("configurations").at(0);
    for (const auto& candidate : document["configurations"]) {
      chosen = lower_case(candidate.at("name").get<std::string>()) == lower_case(configuration) ? &candidate
                                                                                                : chosen;
    }
    CodeModel model;
    model.source_dir_ = document.at("paths").at("source").get<std::string>();
    model.build_dir_ = document.at("paths").at("build").get<std::string>();
    model.configuration_ = chosen->at("name");
    for (const auto& target : list_at(*chosen, "targets")) {
      model.add_target(target.at("name"), target.at("id"), reply / target.at("jsonFile").get<std::string>());
    }
    return model;
  } catch (const std::exception& error) {
    throw unreadable(reply.string(), error);
  }
}

void CodeModel::add_target(const std::string& name, const std::string& id, const fs::path& file) {
  files_.emplace(name, file);
  names_.emplace(id, name);
  for (const auto& artifact : artifacts_in(file)) {
    by_artifact_.emplace((build_dir_ / artifact.at("path").get<std::string>()).lexically_normal().string(),
                         name);
  }
}

Strings CodeModel::target_names() const {
  Strings names;
  for (const auto& entry : files_) {
    names.push_back(entry.first);
  }
  return names;
}

Target CodeModel::read_target(const fs::path& file) const {
  const Json document = read_json(file);
  const auto& graph = document.at("backtraceGraph");
  Target target{.type = document.at("type")};
  for (const auto& source : list_at(document, "sources")) {
    if (!source.value("isGenerated", false)) {
      target.sources.push_back(source_dir_ / source.at("path").get<std::string>());
    }
  }
  for (const auto& dependency : list_at(document, "dependencies")) {
    if (const auto name = names_.find(dependency.at("id")); name != names_.end()) {
      target.dependencies.push_back({name->second, command_behind(graph, dependency) == "add_dependencies"});
    }
  }
  if (document.contains("backtrace")) {
    const auto& node = graph.at("nodes").at(document["backtrace"].get<std::size_t>());
    target.file = source_dir_ / graph.at("files").at(node.at("file").get<std::size_t>()).get<std::string>();
    target.line = node.value("line", 0);
  }
  return target;
}

const Target& CodeModel::target(const std::string& name) {
  if (!targets_.contains(name)) {
    const auto& file = files_.at(name);
    try {
      targets_.emplace(name, read_target(file));
    } catch (const std::exception& error) {
      throw unreadable(file.string(), error);
    }
  }
  return targets_.at(name);
}

Strings CodeModel::targets_named_by(const PlannedJob& job) const {
  const auto folder = build_dir_ / job.working_directory;
  Strings names;
  const auto look_up = [&](const fs::path& path) {
    const auto found = by_artifact_.find(path.lexically_normal().string());
    if (found != by_artifact_.end() && std::ranges::find(names, found->second) == names.end()) {
      names.push_back(found->second);
    }
  };
  // Emulators and launchers come before the program, and scripts take it as -DPROGRAM=<path>.
  for (const auto& argument : job.command) {
    look_up(folder / argument);
    if (const auto equals = argument.find('='); equals != std::string::npos) {
      look_up(folder / argument.substr(equals + 1));
    }
  }
  if (names.empty() && !job.command.empty()) {
    const auto program = folder / job.command.front();
    look_up(program.parent_path() / configuration_ / program.filename());
  }
  return names;
}

}  // namespace interlock
