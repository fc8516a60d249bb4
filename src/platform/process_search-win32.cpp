#include "platform/process-win32.hpp"
#include "platform/process_search.hpp"
//
#include <tlhelp32.h>

#include <algorithm>
#include <map>
#include <set>

namespace interlock {
namespace {

std::uint64_t ticks_in(const FILETIME& time) {
  return (std::uint64_t{time.dwHighDateTime} << 32U) | time.dwLowDateTime;
}

struct ProcessTimes {
  std::uint64_t started = 0;
  std::uint64_t used = 0;
};

// All zero if the process is out of reach.
ProcessTimes times_of(ProcessId id) {
  const Handle process = open_process(id, PROCESS_QUERY_LIMITED_INFORMATION);
  FILETIME started{};
  FILETIME ended{};
  FILETIME kernel{};
  FILETIME user{};
  ULONG64 cycles = 0;
  ::GetProcessTimes(raw(process), &started, &ended, &kernel, &user);
  // The times move in steps of about 16 ms; the cycles move whenever a thread runs.
  ::QueryProcessCycleTime(raw(process), &cycles);
  return {ticks_in(started), ticks_in(kernel) + ticks_in(user) + cycles};
}

std::map<ProcessId, ProcessId> parent_of_each() {
  std::map<ProcessId, ProcessId> parents;
  const Handle snapshot = owned(::CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  PROCESSENTRY32W entry{.dwSize = sizeof entry};
  for (BOOL more = ::Process32FirstW(raw(snapshot), &entry); more != 0;
       more = ::Process32NextW(raw(snapshot), &entry)) {
    parents[entry.th32ProcessID] = entry.th32ParentProcessID;
  }
  return parents;
}

// Windows goes on naming a parent that has ended, whose id a younger process may have.
bool is_real_parent(ProcessId parent, ProcessId child) {
  const auto started = times_of(parent).started;
  return parent != child && started != 0 && started <= times_of(child).started;
}

}  // namespace

std::vector<ProcessSample> sample_trees(const std::vector<ProcessToken>& roots) {
  std::set<ProcessId> members;
  for (const ProcessToken& root : roots) {
    if (const auto process = process_named(root)) {
      members.insert(*process);
    }
  }
  // The job object also holds those whose parent has ended.
  if (members.contains(own_process()) && own_tree_job() != nullptr) {
    for (const ULONG_PTR id : own_tree_members()) {
      members.insert(static_cast<ProcessId>(id));
    }
  }
  const auto parents = parent_of_each();
  for (std::size_t before = 0; std::exchange(before, members.size()) != members.size();) {
    for (const auto& [child, parent] : parents) {
      if (members.contains(parent) && !members.contains(child) && is_real_parent(parent, child)) {
        members.insert(child);
      }
    }
  }
  std::vector<ProcessSample> samples;
  for (const ProcessId member : members) {
    if (const ProcessToken token = token_of(member); process_named(token)) {
      samples.push_back({member, token, times_of(member).used});
    }
  }
  return samples;
}

// Job objects end a guardian's processes when it dies, so there is nothing to search for.
std::vector<ProcessId> find_by_environment(const EnvironmentTest& /*wanted*/) {
  return {};
}

std::vector<ProcessId> ancestors_of(ProcessId process) {
  auto parents = parent_of_each();
  std::vector<ProcessId> ancestors;
  for (auto entry = parents.extract(process); entry && is_real_parent(entry.mapped(), entry.key());
       entry = parents.extract(ancestors.back())) {
    ancestors.push_back(entry.mapped());
  }
  return ancestors;
}

// A token holds the date on which its process started, so it stays unique across boots.
std::string boot_id() {
  return "any-boot";
}

}  // namespace interlock
