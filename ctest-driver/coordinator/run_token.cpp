#include "coordinator/run_token.hpp"

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "lease/ledger.hpp"
#include "lease/lock_folder.hpp"
#include "model/cmake_text.hpp"
#include "platform/poller.hpp"

namespace interlock {
namespace {

std::optional<Message> ask_to_finish(const RunToken& token) {
  const Handle last_process = watch_process(token.last_process);
  Channel coordinator = Channel::connect(token.address);
  coordinator.send({{std::string(kFinishRequest)}});
  auto reply = coordinator.receive();
  if (last_process) {
    wait_readable(last_process, kNever);
  }
  return reply;
}

}  // namespace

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

int finish_run(const RunToken& token) {
  const auto reply = ask_to_finish(token);
  print_through_parent(reply ? reply->parts.at(1)
                             : "interlock: the run's coordinator died, so the run has failed\n");
  return reply ? std::stoi(reply->parts[0]) : 1;
}

void finish_earlier_runs() {
  const ProcessToken ctest = token_of(parent_process());
  const Board board = Ledger(open_lock_folder().runs()).board();
  for (const auto& [id, run] : board.runs) {
    const auto reply = run.process == ctest ? ask_to_finish({ctest, run.address}) : std::nullopt;
    // The hook's standard output is code.
    fmt::print(stderr, "{}", reply ? reply->parts.at(1) : "");
  }
}

}  // namespace interlock
