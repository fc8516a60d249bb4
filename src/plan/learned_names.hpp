#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/text.hpp"

/// The names of learned resources: a kind, and after most kinds a subject.
namespace interlock::learned {

constexpr std::string_view kPath = "path:";
/// Which names a folder holds. A test that lists it reads kListing, and one that adds or removes a name
/// changes kEntries. Only the two together conflict.
constexpr std::string_view kListing = "listing:";
constexpr std::string_view kEntries = "entries:";
constexpr std::string_view kPort = "port:";
constexpr std::string_view kSocket = "socket:";
constexpr std::string_view kIpc = "ipc:";
constexpr std::string_view kDevice = "device:";
constexpr std::string_view kGpu = "gpu";
/// The processes that a test leaves, and the files and ports whose names it got from the system.
constexpr std::string_view kLeftBy = "left-by:";

/// A path starts with one of these, or else with "/".
constexpr std::string_view kCheckout = "${checkout}";
constexpr std::string_view kBuild = "${build}";
constexpr std::string_view kHome = "${home}";
constexpr std::string_view kTemp = "${temp}";

inline std::string name(std::string_view kind, std::string_view subject) {
  return std::string(kind).append(subject);
}

inline std::string_view subject_of(std::string_view resource) {
  return resource.substr(resource.find(':') + 1);
}

bool is_name(std::string_view resource);

/// Whether its subject is a path.
bool is_in_file_system(std::string_view resource);

/// One that needs a claim even if only one test uses it.
inline bool is_device(std::string_view resource) {
  return resource == kGpu || resource.starts_with(kDevice);
}

/// The folders on whose existence the resource depends, the nearest first, up to "/" or a symbol.
Strings folders_above(std::string_view resource);

/// A glob matches a whole name, or a path or any folder above it. A relative one matches from any folder on.
bool is_ignored(std::string_view resource, const std::set<std::string>& globs);

}  // namespace interlock::learned
