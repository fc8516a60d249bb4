#include "supervise/sandbox_paths.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/environment.hpp"
#include "platform/process.hpp"

namespace interlock {
namespace {

// A job may know it by either, and a link in a temp folder is gone in the sandbox.
Strings temp_spellings_of(const fs::path& path) {
  std::error_code unreadable;
  Strings spellings;
  for (const fs::path& one : {path, fs::weakly_canonical(path, unreadable)}) {
    const std::string text = normal_folder(one).string();
    if (std::ranges::any_of(temp_folders(),
                            [&](const std::string& folder) { return lies_in(text, folder); })) {
      spellings.push_back(text);
    }
  }
  return path.is_absolute() ? spellings : Strings();
}

void keep_reports(SandboxLayout& layout, std::string_view name, const std::string& value) {
  if (name == "GTEST_OUTPUT") {
    keep_folder_of(layout, value.substr(value.find(':') + 1));
  } else if (name == "LLVM_PROFILE_FILE" || name == "XML_OUTPUT_FILE" || name == "GITHUB_STEP_SUMMARY") {
    keep_folder_of(layout, value);
  } else if (name == "GCOV_PREFIX") {
    keep_folder_of(layout, value + "/");
  } else if (name.ends_with("SAN_OPTIONS")) {
    constexpr std::string_view kLogOption = "log_path=";
    for (const std::string& option : split(value, ":, ")) {
      keep_folder_of(layout, option.starts_with(kLogOption) ? option.substr(kLogOption.size()) : "");
    }
  }
}

}  // namespace

bool is_temp_folder(const fs::path& path) {
  return std::ranges::any_of(temp_spellings_of(path), [](const std::string& spelling) {
    return std::ranges::count(temp_folders(), spelling) > 0;
  });
}

void keep_path(SandboxLayout& layout, const fs::path& path) {
  for (const std::string& spelling : temp_spellings_of(path)) {
    if (std::error_code missing; fs::exists(spelling, missing) && !is_temp_folder(spelling)) {
      layout.kept.insert(spelling);
    }
  }
}

// The job may mean to make that folder, or some above it. It can only if the topmost is there to be kept.
void keep_folder_of(SandboxLayout& layout, const fs::path& file) {
  for (fs::path folder : temp_spellings_of(file.parent_path())) {
    std::error_code missing;
    while (!fs::exists(folder, missing) && !is_temp_folder(folder.parent_path())) {
      folder = folder.parent_path();
    }
    fs::create_directory(folder, missing);
    keep_path(layout, folder);
  }
}

void keep_program(SandboxLayout& layout, const fs::path& program) {
  for (const fs::path spelling : temp_spellings_of(program)) {
    keep_path(layout, spelling);
    if (spelling.parent_path().filename() == "bin") {
      for (const char* part : {"bin", "lib", "lib64", "libexec", "share", "pyvenv.cfg"}) {
        keep_path(layout, spelling.parent_path().parent_path() / part);
      }
    }
  }
}

void keep_what_variables_name(SandboxLayout& layout, const Strings& environment) {
  for (const std::string& entry : environment) {
    const auto name = std::string_view(entry).substr(0, entry.find('='));
    const auto value = [&] { return entry.substr(std::min(entry.size(), name.size() + 1)); };
    if (name == "HOME" || name == "XAUTHORITY" || name == "CUDA_MPS_PIPE_DIRECTORY" ||
        name == "INTERLOCK_LOCK_DIR" || name == "XDG_RUNTIME_DIR") {
      keep_path(layout, value());
    } else if (name == "TMPDIR" || name == "TMP" || name == "TEMP" || name == "TEST_TMPDIR") {
      make_folder(layout, value());
    } else {
      keep_reports(layout, name, value());
    }
  }
}

// Only the displays that are there now are kept, so that one which a job starts is its own.
void keep_machine_paths(SandboxLayout& layout, const LockFolder& locks) {
  keep_program(layout, own_program());
  keep_path(layout, locks.path);
  keep_path(layout, locks.former);
  keep_path(layout, "/tmp/nvidia-mps");
  std::error_code none;
  for (const auto& socket : fs::directory_iterator("/tmp/.X11-unix", none)) {
    keep_path(layout, socket.path());
    keep_path(layout, fmt::format("/tmp/.{}-lock", socket.path().filename().string()));
  }
}

Strings keep_declared_paths(SandboxLayout& layout, const SandboxGroup& group) {
  Strings missing;
  for (const std::string& path : group.keep) {
    for (const std::string& spelling : temp_spellings_of(path)) {
      if (std::error_code unreadable; fs::exists(spelling, unreadable)) {
        layout.kept.insert(spelling);
      } else {
        missing.push_back(path);
      }
    }
  }
  return missing;
}

void refuse_missing_paths(const Strings& missing, const Strings& wanted) {
  if (const auto path = std::ranges::find_first_of(wanted, missing); path != wanted.end()) {
    throw Error(fmt::format("ISOLATE_KEEP names {}, which does not exist. Make it, or keep a folder above it",
                            *path));
  }
}

void make_folder(SandboxLayout& layout, const fs::path& folder) {
  for (const std::string& spelling : temp_spellings_of(folder)) {
    if (std::error_code missing; fs::is_directory(spelling, missing)) {
      layout.made.insert(spelling);
    }
  }
}

}  // namespace interlock
