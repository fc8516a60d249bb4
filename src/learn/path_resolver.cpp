#include "learn/path_resolver.hpp"

#include <algorithm>

namespace interlock {

const PathFacts& PathResolver::facts_of(const std::string& real_path) {
  Known& known = known_[real_path];
  if (std::exchange(known.generation, generation_) != generation_ || known.is_volatile ||
      real_path.starts_with("/proc/")) {
    known.facts = look_at(real_path);
  }
  return known.facts;
}

std::string PathResolver::resolve(const Call& call, const std::function<void(const std::string&)>& on_link) {
  constexpr int kMostLinks = 40;  // The kernel's own limit
  std::string real;
  std::string rest = call.name;
  int links = 0;
  for (std::size_t at = 0; at < rest.size();) {
    const std::size_t end = std::min(rest.find('/', at), rest.size());
    const auto part = std::string_view(rest).substr(at, end - at);
    at = end + 1;
    if (part == "..") {
      real.erase(std::min(real.rfind('/'), real.size()));
    }
    if (part.empty() || part == "." || part == "..") {
      continue;
    }
    const std::size_t folder_size = real.size();
    real.append("/").append(part);
    if (real == "/proc/self" || real == "/proc/thread-self") {
      real = "/proc/" + std::to_string(call.thread);
    }
    const bool is_last = end == rest.size();
    const std::string& target = facts_of(real).link_target;
    if (!target.empty() && (call.follows_link || !is_last) && ++links <= kMostLinks) {
      rest = target + rest.substr(end);
      at = 0;
      on_link(real);
      real.erase(rest.starts_with('/') ? 0 : folder_size);
    }
  }
  return real.empty() ? "/" : real;
}

}  // namespace interlock
