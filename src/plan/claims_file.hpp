#pragma once

#include <map>
#include <set>
#include <string>

#include "base/file.hpp"

namespace interlock {

constexpr const char* kClaimsFile = "interlock-claims.json";

/// What a test does to a resource. Each needs at least the protection of those before it.
enum class Access {
  Reads,
  Makes,    ///< A folder, unless it is there
  Borrows,  ///< It changes the resource, and leaves it as it found it
  Changes
};

std::string_view access_name(Access access);

/// By resource. learned_names.hpp has the names.
using Accesses = std::map<std::string, Access>;

/// Records the access, unless a stronger one is there.
void add_access(Accesses& accesses, const std::string& resource, Access access);

/// What `interlock learn` found. Tests go by their IDs.
struct ClaimsFile {
  std::set<std::string> ignore;  ///< Globs
  std::map<std::string, Accesses> tests;
  /// With the reason. Such a test may have accesses too, which are then not all of them.
  std::map<std::string, std::string> unlearned;
  /// Tests that share a port, talk only to what they start, and were seen to pass in a private network.
  std::set<std::string> private_network;

  bool has_learned(const std::string& test) const {
    return tests.contains(test) && !unlearned.contains(test);
  }
  bool operator==(const ClaimsFile&) const = default;
};

/// Throws UsageError with `origin` and the line. Repeated keys, as a merge leaves them, add up.
ClaimsFile parse_claims_file(const std::string& text, const std::string& origin);
std::string claims_file_text(const ClaimsFile& file);

/// Whether the file is there. Throws UsageError if a link is.
bool has_claims_file(const fs::path& path);
ClaimsFile read_claims_file(const fs::path& path);
void write_claims_file(const fs::path& path, const ClaimsFile& file);

}  // namespace interlock
