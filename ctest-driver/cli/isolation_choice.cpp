#include "cli/isolation_choice.hpp"

#include "base/file.hpp"

namespace interlock {

std::vector<Option> IsolationChoice::options(const std::vector<Option>& more) {
  std::vector<Option> all{
      {"--isolate", &kinds, "KINDS", "Give each job its own network, temp, both as network,temp, or none"},
      {"--isolate-keep", &keep, "PATH", "A path in a temp folder that isolated jobs still see; repeatable"}};
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

IsolationDefaults IsolationChoice::read() const try {
  IsolationDefaults chosen{kinds.empty() ? std::nullopt : std::optional(parse_isolation(kinds))};
  for (const std::string& path : keep) {
    chosen.keep.push_back((fs::current_path() / path).string());
  }
  return chosen;
} catch (const UsageError& error) {
  throw UsageError(std::string("--isolate: ") + error.what());
}

}  // namespace interlock
