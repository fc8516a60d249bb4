#include "learn/noise.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace interlock {
namespace {

bool matches_any(std::string_view text, std::initializer_list<std::string_view> globs) {
  return std::ranges::any_of(globs, [&](std::string_view glob) { return glob_matches(glob, text); });
}

// pytest numbers its runs' folders, locks them, and removes old ones, all safely beside other runs.
bool is_pytests_own(std::string_view real_path) {
  const auto base = real_path.rfind("/pytest-of-");
  const auto depth = base == std::string_view::npos ? 0 : std::ranges::count(real_path.substr(base), '/');
  return depth == 1 || depth == 2 || (depth == 3 && real_path.ends_with("/.lock"));
}

}  // namespace

bool is_noise(std::string_view real_path) {
  // That is how /proc names a file that has no name, such as a memfd.
  return real_path.ends_with(" (deleted)") || is_pytests_own(real_path) || real_path == "/proc" ||
         real_path.starts_with("/proc/") || real_path.starts_with("/sys/") || real_path.ends_with(".gcda") ||
         real_path.ends_with(".profraw") || real_path.ends_with("/gmon.out") ||
         real_path.find("/__pycache__") != std::string_view::npos ||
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
bool looks_generated(std::string_view name) {
  constexpr std::size_t kShortestRandomPart = 6;
  const auto is_random_part = [](const std::string& part) {
    return part.size() >= kShortestRandomPart && std::ranges::any_of(part, [](unsigned char letter) {
             return std::isdigit(letter) != 0 || std::isupper(letter) != 0;
           });
  };
  return name.starts_with("tmp") || std::ranges::any_of(split(name, ".-"), is_random_part);
}

}  // namespace interlock
