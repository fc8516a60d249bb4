#include "learn/roots.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "plan/learned_names.hpp"

namespace interlock {

Roots Roots::of(const fs::path& checkout, const fs::path& build) {
  Roots roots;
  const auto add = [&](const fs::path& folder, std::string_view symbol) {
    std::error_code missing;
    if (const auto real = fs::canonical(folder, missing); real.has_relative_path()) {
      roots.folders.emplace_back(real.generic_string(), symbol);
    }
  };
  // Where two are one folder, the first stands for both. Its claims cover no less.
  add("/tmp", learned::kTemp);
  add(environment_value("TMPDIR").value_or(""), learned::kTemp);
  add(environment_value("HOME").value_or(""), learned::kHome);
  add(checkout, learned::kCheckout);
  add(build, learned::kBuild);
  std::ranges::stable_sort(roots.folders, std::greater(), [](const auto& root) { return root.first.size(); });
  return roots;
}

std::string Roots::with_symbol(const std::string& real_path) const {
  const auto root =
      std::ranges::find_if(folders, [&](const auto& one) { return lies_in(real_path, one.first); });
  return root == folders.end() ? real_path : root->second + real_path.substr(root->first.size());
}

bool Roots::holds_root(const std::string& real_path) const {
  return real_path == "/" ||
         std::ranges::any_of(folders, [&](const auto& root) { return lies_in(root.first, real_path); });
}

}  // namespace interlock
