#pragma once

#include <string_view>

/// What nearly every test touches, and none depends on another for.
namespace interlock {

/// The kernel's views, and files that a runtime writes beside the test and guards itself.
bool is_noise(std::string_view real_path);

/// A terminal, /dev/null, or another device that gives each user its own.
bool is_harmless_device(std::string_view real_path);
bool is_gpu_device(std::string_view real_path);

/// The name service, the system's log, the session bus or the display.
bool is_system_socket(std::string_view name);
bool is_system_port(std::string_view port);

/// Whether a file's name may have come from mkstemp or the like.
bool looks_generated(std::string_view name);

}  // namespace interlock
