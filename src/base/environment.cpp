#include "base/environment.hpp"

#include <algorithm>

#include "platform/process.hpp"

namespace interlock {
namespace {

auto defines(std::string_view name) {
  return [name](const std::string& entry) { return entry.starts_with(name) && entry[name.size()] == '='; };
}

}  // namespace

std::optional<std::string> environment_value(std::string_view name) {
  auto value = find_variable(own_environment(), name);
  return value && !value->empty() ? value : std::nullopt;
}

std::filesystem::path path_from_shell(const std::string& path) {
  return std::filesystem::absolute(std::filesystem::path(environment_value("PWD").value_or("")) / path);
}

std::optional<std::string> find_variable(const Strings& environment, std::string_view name) {
  const auto entry = std::ranges::find_if(environment, defines(name));
  return entry == environment.end() ? std::nullopt : std::optional(entry->substr(name.size() + 1));
}

void set_variable(Strings& environment, std::string_view name, std::string_view value) {
  unset_variable(environment, name);
  environment.push_back(std::string(name).append("=").append(value));
}

void unset_variable(Strings& environment, std::string_view name) {
  std::erase_if(environment, defines(name));
}

}  // namespace interlock
