#include "coordinator/run_token.hpp"

#include <fmt/core.h>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "model/cmake_text.hpp"
#include "platform/poller.hpp"

namespace interlock {

std::string RunToken::cmake_code() const {
  return cmake_call("set",
                    {fmt::format("ENV{{{}}}", kRunVariable), join({ctest, address, last_process}, " ")});
}

std::optional<RunToken> RunToken::of_parent() {
  auto fields = split(environment_value(kRunVariable).value_or(""), " ");
  fields.resize(3);
  return fields[0] == token_of(parent_process()) ? std::optional(RunToken{fields[0], fields[1], fields[2]})
                                                 : std::nullopt;
}

int finish_run(const RunToken& token, std::FILE* console) {
  const Handle last_process = watch_process(token.last_process);
  Channel coordinator = Channel::connect(token.address);
  coordinator.send({{std::string(kFinishRequest)}});
  const auto reply = coordinator.receive();
  if (last_process) {
    wait_readable(last_process, kNever);
  }
  fmt::print(console, "{}",
             reply ? reply->parts.at(1) : "interlock: the run's coordinator died, so the run has failed\n");
  return reply ? std::stoi(reply->parts[0]) : 1;
}

}  // namespace interlock
