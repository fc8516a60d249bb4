#include "verbs/verb.hpp"

#include <CLI/CLI.hpp>

#include "base/error.hpp"

namespace interlock {
namespace {

CLI::Option* bind_option(CLI::App& command, const Option& option, bool* value) {
  return command.add_flag(option.names, *value, option.help);
}

template <class Value>
CLI::Option* bind_option(CLI::App& command, const Option& option, Value* value) {
  return command.add_option(option.names, *value, option.help)->type_name(option.value_name);
}

// Values are copied as given: CLI11's own conversion would read "[a,b]" as a list and drop "{}".
CLI::Option* bind_option(CLI::App& command, const Option& option, Strings* values) {
  const auto keep = [values](const CLI::results_t& given) {
    *values = given;
    return true;
  };
  auto* bound = command.add_option(option.names, keep, option.help)->type_name(option.value_name)->take_all();
  return option.names.starts_with('-') ? bound : bound->expected(1, -1)->allow_extra_args();
}

}  // namespace

int exit_status_for(const std::exception& error) {
  return dynamic_cast<const UsageError*>(&error) != nullptr ? kExitUsage : kExitFailed;
}

int run_command_line(const std::vector<Verb>& verbs, const Strings& arguments) {
  CLI::App app("Share one machine between CTest runs, and see what ran, what waited and why.", "interlock");
  app.set_version_flag("--version", "interlock " INTERLOCK_VERSION);
  app.require_subcommand(1);
  for (const auto& verb : verbs) {
    auto* command = app.add_subcommand(verb.name, verb.summary)->footer(verb.details);
    for (const auto& option : verb.options) {
      auto* bound = std::visit([&](auto* value) { return bind_option(*command, option, value); }, option.value);
      bound->required(option.required);
      if (!option.choices.empty()) {
        bound->check(CLI::IsMember(option.choices));
      }
    }
  }
  try {
    app.parse(Strings(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  const auto& chosen = app.get_subcommands().front()->get_name();
  return std::ranges::find(verbs, chosen, &Verb::name)->run();
}

}  // namespace interlock
