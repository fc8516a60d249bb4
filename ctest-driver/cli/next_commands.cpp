#include "cli/next_commands.hpp"

#include <algorithm>

namespace interlock {
namespace {

void add_option(Strings& words, const std::string& option, const std::string& value) {
  if (!value.empty()) {
    words.insert(words.end(), {option, value});
  }
}

Strings command_for(const std::string& verb, const TreeChoice& choice) {
  Strings words{"interlock", verb};
  add_option(words, "--test-dir", choice.test_dir == "." ? "" : choice.test_dir);
  return words;
}

Strings starting_command_for(const std::string& verb, const TreeChoice& choice) {
  Strings words = command_for(verb, choice);
  add_option(words, "-C", choice.configuration);
  add_option(words, "--isolate", choice.isolation.kinds);
  for (const std::string& path : choice.isolation.keep) {
    add_option(words, "--isolate-keep", path);
  }
  return words;
}

}  // namespace

NextCommands next_commands(const TreeChoice& choice, const TestTree& tree, const std::string& evidence_dir) {
  const CtestArguments given(choice.ctest_arguments, tree.version);
  NextCommands commands{.run = starting_command_for("run", choice),
                        .debug = starting_command_for("debug", choice),
                        .log = evidence_dir.empty()
                                   ? command_for("log", choice)
                                   : Strings{"interlock", "log", "--evidence-dir", evidence_dir}};
  add_option(commands.run, "-j", choice.slots ? std::to_string(*choice.slots) : "");
  add_option(commands.debug, "--preset", given.last("--preset").value_or(""));
  for (const CtestArgument& argument : given.all()) {
    if ((argument.role == OptionRole::Setting && argument.name != "--stop-time") || argument.name == "--" ||
        argument.name.starts_with("--repeat")) {
      std::ranges::copy(argument.words, std::back_inserter(commands.for_ctest));
    }
  }
  for (const Job& job : tree.graph.jobs) {
    if (job.has_namesake) {
      commands.shared_names.insert(job.name);
    }
  }
  for (const Group& group : tree.graph.groups) {
    commands.shared_names.insert(group.name);
  }
  return commands;
}

}  // namespace interlock
