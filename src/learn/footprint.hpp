#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/claims_file.hpp"

namespace interlock {

/// All that a test did to one resource.
struct Touch {
  std::string resource;
  Access access = Access::Reads;
  bool found = false;       ///< A folder that it makes was there already
  bool looked = false;      ///< It tested for that folder before making it
  bool late = false;        ///< A leftover touched it after the test had ended
  bool is_private = false;  ///< Its name is random, or holds a process id
  bool serves = false;      ///< The test bound it
  std::string identity;     ///< The same for every hard link to one file
  bool operator==(const Touch&) const = default;
};

/// Everything that a test was seen to touch. A resource may come once for each attempt.
struct Footprint {
  std::vector<Touch> touches;
  bool left_processes = false;
  std::string hidden_by;  ///< What kept some of it from being seen
  bool operator==(const Footprint&) const = default;
};

std::string encode_footprint(const Footprint& footprint);
/// None if the bytes are cut short, damaged or of another version.
std::optional<Footprint> decode_footprint(std::string_view bytes);

}  // namespace interlock
