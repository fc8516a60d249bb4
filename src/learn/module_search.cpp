#include "learn/module_search.hpp"

#include "base/file.hpp"
#include "platform/process_identity.hpp"

// Python lists each folder of its path. The first time, two path hooks and a finder stat it just before.
// When the folder has changed it is listed again after one stat, as a script's own check would have it. That
// is a search only if the next call goes on with it.
namespace interlock {
namespace {

constexpr int kStatsBeforeFirstSearch = 3;

bool is_module(std::string_view path) {
  return path.ends_with(".py") || path.ends_with(".so");
}

bool runs_python(ProcessId thread) try {
  const std::string program = program_of(thread);
  return std::string_view(program).substr(program.rfind('/') + 1).starts_with("python");
} catch (const std::exception&) {
  return false;
}

// A script's own checks can make three stats too.
bool may_hold_modules(const std::string& folder, ProcessId thread) {
  std::error_code unreadable;
  for (fs::directory_iterator entry(folder, unreadable), end; entry != end; entry.increment(unreadable)) {
    if (is_module(entry->path().string())) {
      return true;
    }
  }
  return fs::read_symlink("/proc/" + std::to_string(thread) + "/cwd", unreadable) == folder;
}

}  // namespace

void ModuleSearchFilter::note_listing(Thread& thread, ProcessId id, const std::string& folder) {
  const int stats = thread.path == folder ? thread.stats : 0;
  if (stats >= kStatsBeforeFirstSearch && !thread.searched.contains(folder) && runs_python(id) &&
      may_hold_modules(folder, id)) {
    thread.searched.insert(folder);
  } else if (stats == 1 && thread.searched.contains(folder)) {
    thread.in_doubt = true;
  } else {
    on_listing_(folder);
  }
}

void ModuleSearchFilter::note(const Call& call, const std::string& real_path) {
  Thread& thread = threads_[call.thread];
  if (call.action == Call::Action::List) {
    // One listing takes several calls.
    if (!std::exchange(thread.listed, true) || thread.path != real_path) {
      note_listing(thread, call.thread, real_path);
    }
    return;
  }
  if (std::exchange(thread.in_doubt, false)) {
    const bool goes_on = call.action == Call::Action::Stat && real_path != thread.path &&
                         (thread.searched.contains(real_path) || is_module(real_path));
    if (!goes_on) {
      on_listing_(thread.path);
    }
  }
  if (thread.path != real_path || thread.opened) {
    thread.path = real_path;
    thread.stats = 0;
  }
  thread.stats += call.action == Call::Action::Stat ? 1 : 0;
  thread.listed = false;
  thread.opened = call.action != Call::Action::Stat;
}

void ModuleSearchFilter::flush() {
  for (auto& [id, thread] : threads_) {
    if (std::exchange(thread.in_doubt, false)) {
      on_listing_(thread.path);
    }
  }
}

}  // namespace interlock
