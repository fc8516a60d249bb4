#include "plan/learned_names.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace interlock::learned {

bool is_in_file_system(std::string_view resource) {
  return std::ranges::any_of(std::array{kPath, kListing, kEntries, kDevice},
                             [&](std::string_view kind) { return resource.starts_with(kind); });
}

bool is_name(std::string_view resource) {
  const std::string_view subject = subject_of(resource);
  if (is_in_file_system(resource)) {
    return std::ranges::count(std::array<std::string_view, 5>{kCheckout, kBuild, kHome, kTemp, ""},
                              subject.substr(0, subject.find('/'))) > 0 &&
           !subject.empty();
  }
  if (resource.starts_with(kPort)) {
    return parse_number<std::uint16_t>(subject).value_or(0) > 0;
  }
  return resource == kGpu || resource.starts_with(kSocket) || resource.starts_with(kIpc) ||
         resource.starts_with(kLeftBy);
}

Strings folders_above(std::string_view resource) {
  Strings folders;
  std::string_view path = is_in_file_system(resource) ? subject_of(resource) : "";
  if (resource.starts_with(kListing)) {
    folders.emplace_back(path);
  }
  for (auto slash = path.rfind('/'); slash != std::string_view::npos && path != "/";
       slash = path.rfind('/')) {
    path = path.substr(0, std::max<std::size_t>(slash, 1));
    folders.emplace_back(path);
  }
  return folders;
}

bool is_ignored(std::string_view resource, const std::set<std::string>& globs) {
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    // Users are shown a folder's entries under the name of its listing.
    if (glob_matches(glob, resource) ||
        (resource.starts_with(kEntries) && glob_matches(glob, name(kListing, subject_of(resource))))) {
      return true;
    }
    const std::string whole = glob.starts_with('/') || glob.starts_with("${") ? glob : "*/" + glob;
    const std::string_view path = subject_of(resource);
    return is_in_file_system(resource) && (glob_matches(whole, path) || glob_matches(whole + "/*", path));
  });
}

}  // namespace interlock::learned
