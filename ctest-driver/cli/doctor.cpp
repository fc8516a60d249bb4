#include "cli/doctor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <memory>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/machine_config.hpp"
#include "cli/evidence_choice.hpp"
#include "cli/runs_elsewhere.hpp"
#include "cli/self_check.hpp"
#include "model/build_tree.hpp"
#include "model/gpus.hpp"
#include "model/machine_facts.hpp"
#include "model/program_lookup.hpp"
#include "model/settings.hpp"
#include "plan/claim_syntax.hpp"
#include "plan/spec_file.hpp"
#include "platform/machine_folders.hpp"
#include "platform/process.hpp"
#include "supervise/sandbox_pool.hpp"

namespace interlock {
namespace {

std::string pool_size_text(const std::string& name, const Resource& resource) {
  std::int64_t slots = 0;
  for (const Item& item : resource.pool.items) {
    slots += item.slots;
  }
  auto size =
      name == kMemory ? fmt::format("{} MiB", slots) : counted(static_cast<std::size_t>(slots), "slot");
  if (resource.pool.naming != "counted") {
    size = counted(resource.pool.items.size(), "item") + " with " + size + " in all";
  }
  return fmt::format("{} has {}, according to {}", name, size, resource.sized_by);
}

// Each finding is a sentence for people, and some add facts for programs.
class Examination {
 public:
  Examination() {
    examine("installation", &Examination::installation);
    examine("config", &Examination::config);
    examine("lock-folder", &Examination::lock_folder);
    examine("other-runs", &Examination::other_runs);
    examine("locking", &Examination::locking);
    examine("spec-file", &Examination::spec_file);
    examine("sizes", &Examination::sizes);
    examine("gpus", &Examination::gpus);
    examine("queue-limits", &Examination::queue_limits);
    examine("supervision", &Examination::supervision);
    examine("watching", &Examination::watching);
    examine("isolation", &Examination::isolation);
  }

  const Json& report() const { return report_; }

 private:
  void examine(const char* name, std::string (Examination::*check)()) {
    Json finding{{"name", name}, {"status", "ok"}};
    try {
      finding["message"] = (this->*check)();
      if (std::exchange(warned_, false)) {
        finding["status"] = "warning";
      }
    } catch (const std::exception& error) {
      finding.update({{"status", "failed"}, {"message", error.what()}});
      report_["ok"] = false;
    }
    report_["checks"].push_back(std::move(finding));
  }

  const LockFolder& usable_folder() const {
    if (!folder_) {
      throw Error("it cannot be tried without a lock folder");
    }
    return *folder_;
  }

  std::string installation() {  // NOLINT(*-to-static): called like the other checks
    launcher_path();
    modules_folder();
    return own_program() + " has its launcher and modules";
  }

  std::string config() {
    if (machine_config_is_ignored()) {
      return "none: INTERLOCK_IGNORE_CONFIG is set";
    }
    if (!read_machine_config()) {
      return machine_config_file().empty() ? "none" : "none; 'interlock setup' makes one";
    }
    report_["configFile"] = machine_config_file().string();
    return machine_config_file().string();
  }

  std::string lock_folder() {
    const LockFolder& folder = folder_.emplace(open_lock_folder());
    std::pair writers{"user", "only its owner can write it, so other users' runs do not meet these"};
    if (folder.facts.world_writable) {
      writers = {"everyone", "every user can write it, and so could tamper with leases"};
      warned_ = true;
    } else if (folder.facts.group_writable) {
      writers = {"group", "its owner and its group can write it"};
    }
    const auto setting = lock_dir_setting();
    report_["lockFolder"] = {
        {"path", folder.path.string()}, {"isDefault", !setting}, {"writers", writers.first}};
    return fmt::format("{} ({}); {}", folder.path.string(),
                       setting ? "from " + setting->source : "this user's default", writers.second);
  }

  std::string other_runs() {
    if (!folder_) {
      warned_ = true;
      return "they cannot be looked for without a lock folder";
    }
    const auto others = find_runs_elsewhere(*folder_);
    report_["otherRuns"] = runs_elsewhere_json(*folder_, others);
    warned_ = !others.empty();
    return warned_ ? join(runs_elsewhere_lines(*folder_, others), "\n")
                   : "no run in sight uses another lock folder";
  }

  std::string locking() {
    check_locking(usable_folder());
    return "a second process held a lock against this one, and lost it when it was killed";
  }

  std::string supervision() {
    check_supervision(usable_folder());
    return "a process that a job left behind was found and ended";
  }

  // Only learning needs it.
  std::string watching() try {
    check_watching();
    return "a program's calls were seen, so 'interlock learn' can run";
  } catch (const Error& error) {
    warned_ = true;
    return fmt::format("{}\n'interlock learn' cannot run, but a claims file from elsewhere works",
                       error.what());
  }

  std::string isolation() {
    const std::string denial = why_no_sandbox({.network = true, .temp = true});
    warned_ = !denial.empty();
    return warned_ ? denial + "\nJobs with ISOLATE take turns here"
                   : "a sandbox with a private network and temp folders was made and entered";
  }

  std::string spec_file() {
    const auto file = resource_spec_setting();
    if (!file) {
      return "none; INTERLOCK_RESOURCE_SPEC or the machine's resourceSpec names one";
    }
    const fs::path& path = file->value;
    report_["specFile"] = path.string();
    return fmt::format("{} sizes {}", path.string(), counted(read_spec_file(path).size(), "resource"));
  }

  std::string sizes() {
    Strings lines;
    for (const auto& [name, resource] : machine_resources(read_machine_facts({}))) {
      Json items = Json::array();
      for (const Item& item : resource.pool.items) {
        items.push_back({{"id", item.id}, {"slots", item.slots}});
      }
      report_["resources"].push_back({{"name", name}, {"items", items}, {"sizedBy", resource.sized_by}});
      lines.push_back(pool_size_text(name, resource));
    }
    return join(lines, "\n");
  }

  std::string gpus() {
    Strings lines;
    const GpuSurroundings machine = own_gpu_surroundings();
    const NvidiaGpus& found = machine.nvidia();
    if (!found.failure.empty()) {
      warned_ = true;
      return "nvidia-smi " + found.failure;
    }
    for (const auto& [index, uuid, memory, model] : found.devices) {
      report_["gpus"].push_back({{"index", index}, {"uuid", uuid}});
      lines.push_back(fmt::format("device {} is {}{}", index, uuid, model.empty() ? "" : ", " + model));
      if (memory > 0) {
        report_["gpus"].back()["memoryMiB"] = memory;
        lines.back() += fmt::format(", with {} MiB", memory);
      }
    }
    return lines.empty() ? "none: nvidia-smi is missing or found no NVIDIA device" : join(lines, "\n");
  }

  std::string queue_limits() {  // NOLINT(*-to-static): called like the other checks
    const QueueLimits limits = read_queue_limits(std::nullopt);
    return limits.bound ? "a wait ends after " + duration_text(*limits.bound)
                        : "a wait ends after " + duration_text(limits.stall) + " without progress";
  }

  Json report_{{"schema", "interlock.doctor.v1"}, {"ok", true},
               {"configFile", nullptr},           {"otherRuns", Json::array()},
               {"lockFolder", nullptr},           {"specFile", nullptr},
               {"resources", Json::array()},      {"gpus", Json::array()}};
  std::optional<LockFolder> folder_;
  bool warned_ = false;
};

std::string examination_text(const Json& report) {
  std::string text;
  for (const Json& finding : report["checks"]) {
    auto label =
        fmt::format("{:8}{:14}", finding["status"].get<std::string>(), finding["name"].get<std::string>());
    for (const auto& line : split(finding["message"].get<std::string>(), "\n")) {
      text += std::exchange(label, std::string(label.size(), ' ')) + printable(line) + "\n";
    }
  }
  return text +
         (report["ok"] == true
              ? "Interlock can run here. Leases are cooperative: they stop no program started outside it.\n"
              : "Interlock cannot run here until the failed checks are put right.\n");
}

}  // namespace

Verb doctor_verb() {
  auto json = std::make_shared<bool>();
  return {"doctor",
          "Check that locking works here, and say where the locks are",
          "It tries locking, supervision, watching and isolation with real processes, and takes no lease.\n"
          "Exit status: 0 unless a check failed.",
          {{"--json", json.get(), "", "Print the findings as JSON"}},
          [json] {
            const Json report = Examination().report();
            std::cout << (*json ? dump_json(report, 2) + "\n" : examination_text(report));
            flush_standard_output();
            return report["ok"] == true ? 0 : kExitFailed;
          }};
}

}  // namespace interlock
