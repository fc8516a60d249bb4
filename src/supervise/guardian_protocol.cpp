#include "supervise/guardian_protocol.hpp"

#include <algorithm>

#include "base/json.hpp"

namespace interlock {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReadinessCheck, port, output, command, timeout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AttemptRules, log, relay_output, held_back, wait_for_output, most_groups,
                                   timeout, restart_clock_on, timeout_after_match, timeout_signal,
                                   timeout_grace, timed_by_runner, orchestrates, readiness)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VerdictRules, will_fail, pass, fail, skip, skip_code, outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Roots, folders)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WatchOrder, job, file, roots)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GuardianOrder, attempt, verdict, leftovers, watch, sandbox_is_new,
                                   reports_misses_of_a_pass)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExitStatus, code, signal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TreeUsage, cpu_microseconds, peak_memory_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AttemptResult, end, status, usage, still_running, leftovers,
                                   clock_restarted, output_bytes, output_ends_line, silent, start_error,
                                   log_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, state, reason, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GuardianReport, result, verdict, miss)

namespace {

enum OrderPart : std::size_t {
  kOrderVerb,
  kOrderRules,
  kOrderDirectory,
  kOrderTraits,
  kOrderSize,
  kOrderCommand
};

// CBOR, because paths and expressions need not be UTF-8.
std::string cbor_of(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

}  // namespace

Message encode_order(const GuardianOrder& order, Spawn request) {
  Message message{{std::string(guard::kRun), cbor_of(order), request.directory, request.traits,
                   std::to_string(request.command.size())},
                  std::move(request.handles)};
  if (request.sandbox) {
    std::ranges::move(request.sandbox->copy_handles(), std::back_inserter(message.handles));
  }
  std::ranges::move(request.command, std::back_inserter(message.parts));
  std::ranges::move(request.environment, std::back_inserter(message.parts));
  return message;
}

std::pair<GuardianOrder, Spawn> decode_order(Message message) {
  auto& parts = message.parts;
  const auto command = std::make_move_iterator(parts.begin() + kOrderCommand);
  const auto environment = command + std::stol(parts.at(kOrderSize));
  std::vector<Numbered> of_program;
  std::vector<Numbered> of_sandbox;
  for (Numbered& passed : message.handles) {
    (passed.number < 0 ? of_sandbox : of_program).push_back(std::move(passed));
  }
  auto sandbox = of_sandbox.empty() ? nullptr : std::make_shared<const Sandbox>(std::move(of_sandbox));
  return {
      Json::from_cbor(parts[kOrderRules]).get<GuardianOrder>(),
      Spawn{Strings(command, environment), Strings(environment, std::make_move_iterator(parts.end())),
            parts[kOrderDirectory], parts[kOrderTraits], std::move(of_program), false, std::move(sandbox)}};
}

Message encode_report(const GuardianReport& report) {
  return {{std::string(guard::kEnded), cbor_of(report)}};
}

GuardianReport decode_report(const Message& message) {
  return Json::from_cbor(message.parts.at(1)).get<GuardianReport>();
}

}  // namespace interlock
