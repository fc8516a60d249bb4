#include "platform/poller.hpp"
#include "platform/process-win32.hpp"
#include "platform/process_tree.hpp"
//
#include <psapi.h>

#include <algorithm>
#include <list>

namespace interlock {
namespace {

bool set_limits(const Handle& job, DWORD limits) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION information{{.LimitFlags = limits}};
  return ::SetInformationJobObject(raw(job), JobObjectExtendedLimitInformation, &information,
                                   sizeof information) != 0;
}

// The state of this process's one tree. Its three job objects nest, the outermost first.
struct OwnTree {
  OwnTree() = default;
  OwnTree(const OwnTree&) = delete;
  OwnTree& operator=(const OwnTree&) = delete;
  // What an orderly exit leaves running is meant to live on.
  ~OwnTree() { set_limits(tied, 0); }

  // Helpers are in this one alone: they must outlive us, to end their own jobs before their leases go.
  Handle all = make_job(0, tree_job_name(token_of(own_process())).c_str());
  Handle tied = make_job(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
  // As under CTest, a crash shows no dialog and asking to leave the job succeeds. It leaves only this one.
  Handle lenient = make_job(JOB_OBJECT_LIMIT_BREAKAWAY_OK | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION);

  Handle changed = make_event();
  Handle main;
  Handle check;
  Handle witness;  ///< Any one member: the tree is not empty before it has ended
  std::list<Relay> relays;
};

std::optional<OwnTree> own_tree;

// A listed id may since have gone to another process.
bool is_member(const Handle& process) {
  BOOL inside = FALSE;
  if (!::IsProcessInJob(raw(process), raw(own_tree->all), &inside)) {
    throw_last_error("cannot list a job's processes");
  }
  return inside != 0;
}

// None if it has ended. An empty handle if it runs, but may not be opened.
std::optional<Handle> running_member(ULONG_PTR id) {
  Handle member = open_process(static_cast<ProcessId>(id), PROCESS_QUERY_INFORMATION | SYNCHRONIZE);
  const bool runs =
      member ? is_member(member) && !is_signalled(raw(member)) : ::GetLastError() == ERROR_ACCESS_DENIED;
  return runs ? std::optional(std::move(member)) : std::nullopt;
}

// A listed member may start another and end before it is looked at, so "none" takes two equal lists.
std::optional<Handle> any_running_member() {
  for (std::vector<ULONG_PTR> earlier, ids; (ids = own_tree_members()) != earlier; earlier = ids) {
    for (const ULONG_PTR id : ids) {
      if (auto member = running_member(id)) {
        return member;
      }
    }
  }
  return std::nullopt;
}

Child start_member(const Spawn& request) {
  std::vector jobs{raw(own_tree->all)};
  if (request.tied_to_parent) {
    jobs.insert(jobs.end(), {raw(own_tree->tied), raw(own_tree->lenient)});
  }
  return start_in_jobs(request, jobs);
}

// Returns its id. The next reap() watches it.
ProcessId keep_member(Child child, Handle& place) {
  own_tree->relays.clear();
  place = std::move(child.process);
  ::SetEvent(raw(own_tree->changed));
  return child.id;
}

void collect(Handle& member, std::optional<ExitStatus>& status) {
  if (member && is_signalled(raw(member))) {
    status = exit_status_of(std::exchange(member, {}));
  }
}

// Of every process that has ever been in the tree.
std::int64_t cpu_of_all_members() {
  JOBOBJECT_BASIC_ACCOUNTING_INFORMATION used{};
  ::QueryInformationJobObject(raw(own_tree->all), JobObjectBasicAccountingInformation, &used, sizeof used,
                              nullptr);
  return (used.TotalUserTime.QuadPart + used.TotalKernelTime.QuadPart) / 10;
}

// Returns what the process has now.
std::int64_t note_memory(const Handle& process, TreeUsage& usage) {
  PROCESS_MEMORY_COUNTERS memory{};
  ::GetProcessMemoryInfo(raw(process), &memory, sizeof memory);
  usage.peak_memory_bytes =
      std::max(usage.peak_memory_bytes, static_cast<std::int64_t>(memory.PeakWorkingSetSize));
  return static_cast<std::int64_t>(memory.WorkingSetSize);
}

}  // namespace

Handle make_job(DWORD limits, const wchar_t* name) {
  Handle job = opened(::CreateJobObjectW(nullptr, name), "cannot make a job object");
  if (!set_limits(job, limits)) {
    throw_last_error("cannot make a job object");
  }
  return job;
}

std::vector<ULONG_PTR> own_tree_members() {
  std::vector<ULONG_PTR> words(64);
  while (true) {
    auto* list = reinterpret_cast<JOBOBJECT_BASIC_PROCESS_ID_LIST*>(words.data());
    if (::QueryInformationJobObject(raw(own_tree->all), JobObjectBasicProcessIdList, list,
                                    static_cast<DWORD>(words.size() * sizeof(ULONG_PTR)), nullptr)) {
      return {list->ProcessIdList, list->ProcessIdList + list->NumberOfProcessIdsInList};
    }
    if (::GetLastError() != ERROR_MORE_DATA) {
      throw_last_error("cannot list a job's processes");
    }
    words.resize(2 * words.size());
  }
}

HANDLE own_tree_job() {
  return own_tree ? raw(own_tree->all) : nullptr;
}

std::wstring tree_job_name(const ProcessToken& root) {
  return L"Local\\interlock-tree-" + widen(root);
}

ProcessTree::ProcessTree() : changed_(duplicate((own_tree ? *own_tree : own_tree.emplace()).changed)) {}

void ProcessTree::start(const Spawn& request) {
  main_status_.reset();
  usage_ = {};
  cpu_of_ended_ = cpu_of_all_members();
  main_ = keep_member(start_member(request), own_tree->main);
}

void ProcessTree::follow(ProcessId child) {
  main_status_.reset();
  usage_ = {};
  cpu_of_ended_ = cpu_of_all_members();
  main_ = keep_member(take_child(child), own_tree->main);
}

void ProcessTree::start_check(const Spawn& request) {
  check_status_.reset();
  check_ = keep_member(start_member(request), own_tree->check);
}

bool ProcessTree::reap() {
  constexpr DWORD kLookAgainMilliseconds = 50;
  OwnTree& tree = *own_tree;
  tree.relays.clear();
  ::ResetEvent(raw(tree.changed));
  forget_ended_children();
  if (tree.main) {
    note_memory(tree.main, usage_);
  }
  collect(tree.main, main_status_);
  usage_.cpu_microseconds = cpu_of_all_members() - cpu_of_ended_;
  collect(tree.check, check_status_);
  auto member = any_running_member();
  tree.witness = member ? std::move(*member) : Handle();
  // A job object's own notices may be lost, so members are waited for instead.
  for (const Handle* watched : {&tree.main, &tree.check, &tree.witness}) {
    if (*watched) {
      tree.relays.emplace_back(raw(*watched), raw(tree.changed));
    }
  }
  if (member && !tree.witness) {
    tree.relays.emplace_back(raw(tree.changed), raw(tree.changed), kLookAgainMilliseconds);
  }
  return member || tree.main || tree.check;
}

std::vector<TreeMember> ProcessTree::members() const {
  std::vector<TreeMember> running;
  for (const ULONG_PTR listed : own_tree_members()) {
    try {
      if (const auto id = static_cast<ProcessId>(listed); id != check_ && running_member(listed)) {
        running.push_back({id, std::filesystem::path(program_of(id)).filename().string()});
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it has just ended
    }
  }
  return running;
}

std::size_t ProcessTree::measure() {
  const auto ids = own_tree_members();
  std::int64_t together = 0;
  for (const ULONG_PTR id : ids) {
    if (const auto member = running_member(id); member && *member) {
      together += note_memory(*member, usage_);
    }
  }
  usage_ = {cpu_of_all_members() - cpu_of_ended_, std::max(usage_.peak_memory_bytes, together)};
  return ids.size();
}

void ProcessTree::signal_main(int /*signal*/) const {  // NOLINT(*-to-static): the tree is this process's
  ::TerminateProcess(raw(own_tree->main), STATUS_CONTROL_C_EXIT);
}

void ProcessTree::ask_all_to_end() const {  // NOLINT(*-to-static): the tree is this process's
  break_own_console_group();
}

void ProcessTree::kill_all() {
  while (reap()) {
    // A process may be off the list before its files and ports are free, which its handle tells.
    std::vector<Handle> dying;
    for (const ULONG_PTR id : own_tree_members()) {
      dying.push_back(running_member(id).value_or(Handle()));
    }
    ::TerminateJobObject(raw(own_tree->all), kKilledCode);
    for (const Handle& member : dying) {
      ::WaitForSingleObject(raw(member), INFINITE);
    }
    wait_readable(changed_, 50000);
  }
}

}  // namespace interlock
