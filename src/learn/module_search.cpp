#include "learn/module_search.hpp"

#include "platform/process_identity.hpp"

// Python lists each folder of its path. The first time, two path hooks and a finder stat it just before.
// When the folder has changed it is listed again after one stat, as a script's own check would have it. That
// is a search only if the next call goes on with it.
namespace interlock {
namespace {

constexpr int kStatsBeforeFirstSearch = 3;

bool runs_python(ProcessId thread) try {
  const std::string program = program_of(thread);
  return std::string_view(program).substr(program.rfind('/') + 1).starts_with("python");
} catch (const std::exception&) {
  return false;
}

}  // namespace

void ModuleSearchFilter::note_listing(Thread& thread, ProcessId id, const std::string& folder) {
  const int stats = thread.path == folder ? thread.stats : 0;
  if (stats >= kStatsBeforeFirstSearch && runs_python(id)) {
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
    return note_listing(thread, call.thread, real_path);
  }
  if (std::exchange(thread.in_doubt, false)) {
    const bool goes_on =
        call.action == Call::Action::Stat && real_path != thread.path &&
        (thread.searched.contains(real_path) || real_path.ends_with(".py") || real_path.ends_with(".so"));
    if (!goes_on) {
      on_listing_(thread.path);
    }
  }
  if (thread.path != real_path || thread.opened) {
    thread.path = real_path;
    thread.stats = 0;
  }
  thread.stats += call.action == Call::Action::Stat ? 1 : 0;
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
