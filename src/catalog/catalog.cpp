#include "catalog/catalog.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "catalog/code_model.hpp"
#include "platform/files.hpp"

namespace interlock {
namespace {

constexpr const char* kNoReply =
    "The build tree has no CMake File API reply, so the catalog has no targets. Configure it again with "
    "Interlock enabled.";

std::string kind_of(const std::string& id) {
  return id.substr(0, id.find(':'));
}

class CatalogBuilder {
 public:
  explicit CatalogBuilder(const RunPlan& plan) : plan_(plan) {}

  Catalog build(bool every_target) && {
    for (const auto& group : plan_.groups) {
      add_declared(group);
    }
    for (const auto& job : plan_.jobs) {
      add_declared(job);
    }
    with_code_model([&] { read_code_model(); });
    for (const auto& group : plan_.groups) {
      add_relations(group);
    }
    for (const auto& job : plan_.jobs) {
      add_relations(job);
      add_job_relations(job);
    }
    if (model_) {
      with_code_model([&] { add_targets(*model_, every_target); });
    }
    if (!unknown_uses_.empty()) {
      catalog_.limitations.push_back(
          fmt::format("USES names what this catalog does not hold: {}.", fmt::join(unknown_uses_, ", ")));
    }
    std::erase_if(catalog_.edges, [&](const CatalogEdge& edge) { return !ids_.contains(edge.to); });
    return std::move(catalog_);
  }

 private:
  // CMake may be rewriting its reply. What is declared is worth keeping even then.
  void with_code_model(const std::function<void()>& action) {
    try {
      action();
    } catch (const Error& error) {
      catalog_.limitations.push_back(fmt::format("Targets are missing from the catalog: {}.", error.what()));
    }
  }

  void read_code_model() {
    model_ = CodeModel::read(plan_.scope.build_dir, plan_.scope.configuration);
    if (!model_) {
      catalog_.limitations.emplace_back(kNoReply);
    }
  }

  void add_node(CatalogNode node) {
    if (ids_.insert(node.id).second) {
      catalog_.nodes.push_back(std::move(node));
    }
  }

  // For a program or job that is named but lies outside the plan.
  std::string mention(const std::string& id) {
    add_node({id, kind_of(id), id.substr(id.find(':') + 1)});
    return id;
  }

  template <class Declared>
  void add_declared(const Declared& declared) {
    add_node({declared.id, kind_of(declared.id), declared.name, declared.owner, declared.version,
              declared.description});
  }

  // Empty for a file outside the workspace. Links are resolved once a folder, as the workspace's are.
  std::string source_id(const fs::path& file) {
    const auto [folder, fresh] = folders_.try_emplace(file.parent_path().string());
    if (fresh && file.is_absolute()) {
      folder->second = real_path(file.parent_path()).lexically_relative(plan_.scope.workspace);
    }
    const auto relative = (folder->second / file.filename()).lexically_normal();
    if (folder->second.empty() || *relative.begin() == "..") {
      return "";
    }
    const auto path = relative.generic_string();
    add_node({.id = "source:" + path, .kind = "source", .name = path, .path = path});
    return "source:" + path;
  }

  void add_definition(const std::string& id, const fs::path& file, int line) {
    catalog_.edges.push_back({id, source_id(file), "defined-in", plan_.scope.commit, line});
  }

  std::string wanted_target(const std::string& name) {
    if (wanted_.insert(name).second) {
      unread_.push_back(name);
    }
    return "target:" + name;
  }

  std::string used_id(const std::string& used) {
    const auto kind = kind_of(used);
    const auto name = used.substr(used.find(':') + 1);
    if (used != kind &&
        (kind == "program" || kind == "tool" || kind == "suite" || kind == "service" || kind == "test")) {
      return mention(used);
    }
    if (model_ && (used == kind || kind == "target") && model_->has_target(name)) {
      return wanted_target(name);
    }
    auto source = kind == "source" ? source_id(fs::path(plan_.scope.workspace) / name) : "";
    if (source.empty()) {
      unknown_uses_.insert(used);
    }
    return source;
  }

  template <class Declared>
  void add_relations(const Declared& declared) {
    if (!declared.program.empty()) {
      const auto program =
          declared.program.starts_with("program:") ? declared.program : "program:" + declared.program;
      catalog_.edges.push_back({mention(program), declared.id, "owns"});
    }
    for (const auto& used : declared.uses) {
      catalog_.edges.push_back({declared.id, used_id(used), "uses"});
    }
    add_definition(declared.id, declared.file, declared.line);
  }

  void add_job_relations(const PlannedJob& job) {
    for (const auto& suite : job.suites) {
      catalog_.edges.push_back({mention(suite), job.id, "contains"});
    }
    for (const auto& prerequisite : job.depends_on) {
      catalog_.edges.push_back({job.id, mention(prerequisite), "depends-on"});
    }
  }

  void add_target(CodeModel& model, const std::string& name) {
    const auto& target = model.target(name);
    const auto id = "target:" + name;
    add_node({.id = id, .kind = "target", .name = name, .type = target.type});
    add_definition(id, target.file, target.line);
    for (const auto& source : target.sources) {
      catalog_.edges.push_back({id, source_id(source), "contains"});
    }
    for (const auto& dependency : target.dependencies) {
      const bool links = !dependency.ordering_only && target.type != "UTILITY" &&
                         model.target(dependency.name).type.ends_with("_LIBRARY");
      catalog_.edges.push_back({id, wanted_target(dependency.name), links ? "links" : "depends-on"});
    }
  }

  void add_targets(CodeModel& model, bool every_target) {
    for (const auto& job : plan_.jobs) {
      for (const auto& name : model.targets_named_by(job)) {
        if (model.target(name).type == "EXECUTABLE") {
          catalog_.edges.push_back({job.id, wanted_target(name), "runs"});
        }
      }
    }
    for (const auto& name : every_target ? model.target_names() : Strings()) {
      wanted_target(name);
    }
    for (; !unread_.empty(); unread_.pop_front()) {
      add_target(model, unread_.front());
    }
  }

  const RunPlan& plan_;
  std::optional<CodeModel> model_;
  Catalog catalog_;
  std::unordered_set<std::string> ids_;
  std::unordered_map<std::string, fs::path> folders_;  ///< Relative to the workspace, by absolute path
  std::set<std::string> wanted_;
  std::deque<std::string> unread_;
  std::set<std::string> unknown_uses_;
};

}  // namespace

Catalog build_catalog(const RunPlan& plan) {
  return CatalogBuilder(plan).build(false);
}

Catalog build_whole_catalog(const RunPlan& plan) {
  return CatalogBuilder(plan).build(true);
}

NeededTargets needed_targets(const RunPlan& plan) {
  const auto model = CodeModel::read(plan.scope.build_dir, plan.scope.configuration);
  NeededTargets needed{.known = model.has_value()};
  std::set<std::string> names;
  for (const auto& job : plan.jobs) {
    needed.by_job.push_back(model ? model->targets_named_by(job) : Strings());
    names.insert(needed.by_job.back().begin(), needed.by_job.back().end());
  }
  needed.names.assign(names.begin(), names.end());
  return needed;
}

}  // namespace interlock
