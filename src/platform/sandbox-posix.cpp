#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>

#include "platform/errors-posix.hpp"
#include "platform/machine.hpp"
#include "platform/private_network-posix.hpp"
#include "platform/private_temp-posix.hpp"
#include "platform/process-posix.hpp"
#include "platform/sandbox.hpp"

namespace interlock {
namespace {

// The numbers of a sandbox's handles. It is entered in this order.
enum SandboxPart : int {
  kUserSpace = -1,
  kNetworkSpace = -2,
  kIpcSpace = -3,
  kMountSpace = -4,
  kRoot = -5,
  kCompanion = -6
};

struct ChildWork {
  const std::function<Message()>& work;
  const Channel& to_parent;
};

Message result_of_work(const std::function<Message()>& work) try {
  Message result = work();
  result.parts.insert(result.parts.begin(), "0");
  return result;
} catch (const std::system_error& error) {
  const std::string_view what = error.what();
  return {{std::to_string(error.code().value()), std::string(what.substr(0, what.rfind(": ")))}};
}

[[noreturn]] void do_child_work(const ChildWork& child) {
  try {
    child.to_parent.send(result_of_work(child.work));
  } catch (...) {
    // Nothing may unwind into the parent's frames. It notices that no result came.
  }
  ::_exit(0);
}

// The calling thread sleeps until the child has ended, so the child may use the heap in its place.
[[gnu::noinline]] pid_t start_child_work(const ChildWork& child) {
  const pid_t id = ::vfork();  // NOLINT(*vfork)
  if (id == 0) {
    do_child_work(child);  // NOLINT(*Vfork)
  }
  return id;
}

// No process can come back out of a user namespace. The work's std::system_error is thrown here.
Message in_child(const std::function<Message()>& work) {
  auto [ours, theirs] = Channel::pair();
  keep_child_statuses();
  const pid_t child = start_child_work({work, theirs});
  if (child < 0) {
    throw_errno("cannot start a process");
  }
  wait_for_child(child);
  Message result =
      ours.poll().value_or(Message{{std::to_string(ECHILD), "a sandbox's helper gave no answer"}});
  if (const int error = std::stoi(result.parts.at(0)); error != 0) {
    throw std::system_error(error, std::generic_category(), result.parts.at(1));
  }
  result.parts.erase(result.parts.begin());
  return result;
}

std::vector<std::string> look_inside(const Sandbox& sandbox,
                                     const std::function<std::vector<std::string>()>& look) {
  return in_child([&] {
           if (!sandbox.enter()) {
             throw_errno("cannot enter the sandbox");
           }
           return Message{look()};
         })
      .parts;
}

bool is_so_inside(const Sandbox& sandbox, const std::function<bool()>& condition) {
  return look_inside(sandbox, [&] { return std::vector<std::string>{condition() ? "yes" : "no"}; }).at(0) ==
         "yes";
}

Numbered new_namespace(SandboxPart part, int flag, const std::string& file, const std::string& name) {
  if (::unshare(flag) != 0) {
    throw_errno("cannot make " + name + " namespace");
  }
  const std::string path = "/proc/self/ns/" + file;
  return {part, opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot open " + path)};
}

// The user keeps their own ids, and so has no privilege left once a program starts.
Numbered new_user_namespace() {
  const auto to_itself = [](unsigned id) { return std::to_string(id) + " " + std::to_string(id) + " 1"; };
  const std::string user = to_itself(::geteuid());
  const std::string group = to_itself(::getegid());
  Numbered space = new_namespace(kUserSpace, CLONE_NEWUSER, "user", "a user");
  if (!write_proc("/proc/self/uid_map", user) || !write_proc("/proc/self/setgroups", "deny") ||
      !write_proc("/proc/self/gid_map", group)) {
    throw_errno("cannot keep the user's id in a user namespace");
  }
  return space;
}

std::string remedy_for(const std::error_code& error) {
  if (error == std::errc::no_space_on_device) {
    return "An administrator can raise user.max_user_namespaces and its kin with sysctl";
  }
  if (error != std::errc::operation_not_permitted && error != std::errc::permission_denied) {
    return {};
  }
  if (::geteuid() == 0) {
    return "Root needs CAP_SYS_ADMIN and CAP_NET_ADMIN, which a container has to be given";
  }
  if (read_proc("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1\n") {
    return "AppArmor restricts user namespaces. An administrator can install the profile in "
           "share/interlock/apparmor";
  }
  if (read_proc("/proc/sys/kernel/unprivileged_userns_clone") == "0\n") {
    return "An administrator can set kernel.unprivileged_userns_clone=1 with sysctl";
  }
  return "An administrator can allow unshare and mount in the container's or service's security profile";
}

// Only a mount lists them, so this gives the caller mounts of its own.
bool has_message_queues() {
  const std::string& place = temp_folders().front();
  return ::unshare(CLONE_NEWNS) == 0 && ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         ::mount("mqueue", place.c_str(), "mqueue", 0, nullptr) == 0 && !std::filesystem::is_empty(place);
}

bool has_system_v_objects() {
  return std::ranges::any_of(std::array{"shm", "sem", "msg"}, [](const std::string& table) {
    return std::ranges::count(read_proc("/proc/sysvipc/" + table), '\n') > 1;
  });
}

}  // namespace

Sandbox::Sandbox(const SandboxLayout& layout, Handle companion) try {
  // Addresses seldom change within a run, and listing them costs as much as a namespace does.
  static std::optional<HostNetwork> host;
  if (layout.network && !host) {
    host.emplace();
  }
  const auto temp = layout.store.empty() ? std::nullopt : std::optional(PrivateTemp(layout));
  handles_ = in_child([&] {
               Message made;
               // A user namespace would cost root its rights to other users' files.
               if (::geteuid() != 0) {
                 made.handles.push_back(new_user_namespace());
               }
               if (layout.network) {
                 made.handles.push_back(new_namespace(kNetworkSpace, CLONE_NEWNET, "net", "a network"));
                 host->set_up_loopback();
               }
               if (temp) {
                 made.handles.push_back(new_namespace(kIpcSpace, CLONE_NEWIPC, "ipc", "an IPC"));
                 made.handles.push_back(new_namespace(kMountSpace, CLONE_NEWNS, "mnt", "a mount"));
                 temp->mount_all();
                 made.handles.push_back({kRoot, opened(::open("/", O_PATH | O_CLOEXEC), "cannot open /")});
               }
               return made;
             }).handles;
  if (temp) {
    handles_.push_back({kCompanion, std::move(companion)});
    own_folders_ = temp->made;
    own_folders_.insert(temp->replaced.begin(), temp->replaced.end());
    mount_points_ = temp->kept;
  }
} catch (const std::system_error& error) {
  throw SandboxDenied(error.what(), remedy_for(error.code()));
}

std::vector<Numbered> Sandbox::copy_handles() const {
  std::vector<Numbered> copies;
  copies.reserve(handles_.size());
  for (const auto& [part, handle] : handles_) {
    copies.push_back({part, duplicate(handle)});
  }
  return copies;
}

bool Sandbox::enter() const {
  return std::ranges::all_of(handles_, [](const Numbered& part) {
    // Entering a mount namespace leaves any chroot that the run was started in.
    if (part.number == kRoot) {
      return ::fchdir(fd(part.handle)) == 0 && ::chroot(".") == 0;
    }
    // A process cannot enter the user namespace that it is in. Had it failed otherwise, so would the next.
    return part.number == kCompanion || ::setns(fd(part.handle), 0) == 0 ||
           (part.number == kUserSpace && errno == EINVAL);
  });
}

void Sandbox::take_in_this_process() const {
  // A thread that has been joined may not have left the kernel yet.
  while (stat_of(::getpid()).value_or(ProcessStat()).threads > 1) {
    ::sched_yield();
  }
  if (!enter()) {
    throw_errno("cannot enter the sandbox");
  }
}

bool Sandbox::accepts_on_port(int port) const {
  return is_so_inside(*this, [&] { return loopback_port_accepts(port); });
}

NetworkMisses Sandbox::network_misses() const {
  if (std::ranges::count(handles_, kNetworkSpace, &Numbered::number) == 0) {
    return {};
  }
  const auto counts = look_inside(*this, [] {
    const NetworkMisses misses = own_network_misses();
    return std::vector{std::to_string(misses.outside), std::to_string(misses.closed_ports)};
  });
  return {std::stoll(counts.at(0)), std::stoll(counts.at(1))};
}

bool Sandbox::holds_files() const {
  const auto has_new_entry = [&](const std::string& folder) {
    std::error_code removed;
    return std::ranges::any_of(std::filesystem::directory_iterator(folder, removed), [&](const auto& entry) {
      return !own_folders_.contains(entry.path()) && !mount_points_.contains(entry.path());
    });
  };
  const auto has_any = [&] {
    return std::ranges::any_of(own_folders_, has_new_entry) || has_system_v_objects() || has_message_queues();
  };
  return std::ranges::count(handles_, kMountSpace, &Numbered::number) > 0 && is_so_inside(*this, has_any);
}

}  // namespace interlock
