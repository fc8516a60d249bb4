#include "learn/noise.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "platform/process_identity.hpp"

namespace interlock {
namespace {

bool matches_any(std::string_view text, std::initializer_list<std::string_view> globs) {
  return std::ranges::any_of(globs, [&](std::string_view glob) { return glob_matches(glob, text); });
}

bool runs_python(ProcessId thread) try {
  const std::string program = program_of(thread);
  return std::string_view(program).substr(program.rfind('/') + 1).starts_with("python");
} catch (const std::exception&) {
  return false;
}

}  // namespace

bool is_noise(std::string_view real_path) {
  return real_path == "/proc" || real_path.starts_with("/proc/") || real_path.starts_with("/sys/") ||
         real_path.ends_with(".gcda") || real_path.ends_with(".profraw") ||
         real_path.ends_with("/gmon.out") || real_path.find("/__pycache__") != std::string_view::npos ||
         real_path.find("/.pytest_cache") != std::string_view::npos;
}

bool is_harmless_device(std::string_view real_path) {
  return matches_any(real_path,
                     {"*/null", "*/zero", "*/full", "*/random", "*/urandom", "/dev/tty", "/dev/ptmx",
                      "/dev/pts/*", "/dev/console", "/dev/kmsg", "/dev/fuse", "/dev/kvm", "/dev/net/tun",
                      "/dev/vhost-*", "/dev/vsock", "/dev/userfaultfd"});
}

bool is_gpu_device(std::string_view real_path) {
  return matches_any(real_path, {"/dev/nvidia*", "/dev/kfd", "/dev/dri/*", "/dev/accel/*", "/dev/dxg"});
}

bool is_system_socket(std::string_view name) {
  return matches_any(name, {"*/run/nscd/socket", "/dev/log", "*/run/systemd/*", "/var/lib/sss/pipes/*",
                            "*/run/dbus/*", "/run/user/*/bus", "@/tmp/dbus-*", "*/tmp/.X11-unix/*",
                            "/run/user/*/wayland-*", "*/run/nvidia-persistenced/*"});
}

bool is_system_port(std::string_view port) {
  return port == "53";
}

// Six random letters and digits nearly always hold a digit or a capital. Python's have "tmp" before them.
bool looks_generated(std::string_view path) {
  constexpr std::size_t kShortestRandomPart = 6;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const auto is_random_part = [](const std::string& part) {
    return part.size() >= kShortestRandomPart && std::ranges::any_of(part, [](unsigned char letter) {
             return std::isdigit(letter) != 0 || std::isupper(letter) != 0;
           });
  };
  return name.starts_with("tmp") || std::ranges::any_of(split(name, ".-"), is_random_part);
}

// Each of Python's two path hooks looks at a folder, then its finder does, and then that lists it. When the
// folder has changed it looks only once, as a script's own check does, so that counts as a listing.
bool ModuleSearches::is_search(const Call& call, const std::string& real_path) {
  constexpr int kStatsBeforeSearch = 3;
  Streak& streak = streaks_[call.thread];
  if (call.action == Call::Action::List) {
    return streak.folder == real_path && streak.stats >= kStatsBeforeSearch && runs_python(call.thread);
  }
  if (streak.folder != real_path || streak.opened) {
    streak = {real_path};
  }
  streak.stats += call.action == Call::Action::Stat ? 1 : 0;
  streak.opened = call.action != Call::Action::Stat;
  return false;
}

}  // namespace interlock
