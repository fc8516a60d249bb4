#include "cli/hook_commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <functional>
#include <map>

#include "base/digest.hpp"
#include "base/environment.hpp"
#include "cli/attachment.hpp"
#include "cli/self_check.hpp"
#include "coordinator/coordinator.hpp"
#include "coordinator/memory_check.hpp"
#include "coordinator/run_token.hpp"
#include "coordinator/warden.hpp"
#include "emit/native_form.hpp"
#include "learn/observer.hpp"
#include "lease/survey.hpp"
#include "model/build_tree.hpp"
#include "model/cmake_text.hpp"
#include "model/discovery.hpp"
#include "model/settings.hpp"
#include "platform/process_search.hpp"
#include "platform/terminal.hpp"
#include "supervise/guardian.hpp"

namespace interlock {
namespace {

// The hook passes it back, so that both of its calls agree.
constexpr const char* kModeRecord = "record";
constexpr const char* kModeList = "list";
constexpr const char* kModeDisabled = "disabled";
constexpr const char* kModeMemcheck = "memcheck";
constexpr const char* kModeLaunch = "launch";

std::string choose_mode(const CtestCall& call) {
  if (environment_value(kRecordOnlyVariable)) {
    return kModeRecord;
  }
  if (is_listing(call)) {
    return kModeList;
  }
  if (interlock_is_disabled()) {
    return kModeDisabled;
  }
  // A script can start a memory check too, and in every case ctest has opened its log by now.
  const bool memcheck = std::ranges::any_of(open_files_of(parent_process()), [](const std::string& path) {
    return fs::path(path).filename().string().starts_with("LastDynamicAnalysis");
  });
  return memcheck ? kModeMemcheck : kModeLaunch;
}

// A ctest that the run's own starts, as from a dashboard's build step, inherits a request that is not for it.
bool is_for_another_ctest(const RunRequest& request, const CtestCall& call) {
  const auto above = ancestors_of(parent_process());
  const auto caller = std::ranges::find(above, request.caller, token_of);
  return caller != above.end() && std::any_of(above.begin(), caller, [&](ProcessId process) {
           return program_of(process) == call.program;
         });
}

int begin_hook(const Strings& arguments) {
  const auto call =
      CtestCall::of_process(parent_process(), fs::current_path(), CmakeVersion::parse(arguments.at(0)));
  const auto mode = choose_mode(call);
  if (call.arguments.has("-S") && (mode == kModeLaunch || mode == kModeMemcheck)) {
    finish_earlier_runs();
  }
  const fs::path file =
      environment_value(kRecordOnlyVariable)
          .value_or((fs::current_path() / "Testing/Temporary" / ("Interlock-" + random_hex(16))).string());
  auto request = read_run_request();
  if (request && is_for_another_ctest(*request, call)) {
    request.reset();
    fmt::print("{}", cmake_call("unset", {fmt::format("ENV{{{}}}", kRunRequestVariable)}));
  }
  const bool native = mode != kModeRecord && mode != kModeLaunch && !is_narrowed(request);
  fmt::print("{}{}{}{}{}{}", cmake_call("set", {"_il", "<" + random_hex(10) + ">"}),
             cmake_call("set", {"_interlock_recording_file", file.generic_string()}),
             cmake_call("set", {"_interlock_first_folder", fs::current_path().generic_string()}),
             cmake_call("set", {"_interlock_mode", mode}),
             cmake_call("set", {"_interlock_native", native ? "TRUE" : "FALSE"}),
             RunToken{token_of(parent_process())}.cmake_code());
  return 0;
}

// The last moment at which CTest can be made to print a line before a wait. The ledger is asked first, since
// the kernel may log a refused try at the console.
void warn_of_silent_waits(ProcessId ctest) try {
  const LockFolder folder = open_lock_folder();
  if (environment_value(kRunRequestVariable) || Ledger(folder.runs()).board().tickets.empty() ||
      CtestCall::of_process(ctest, fs::current_path(), kNewestCmake).arguments.has("-Q") ||
      !console_is_out_of_reach(token_of(ctest))) {
    return;
  }
  auto holders = survey_leases(folder).holders;
  std::erase_if(holders, [&](const SurveyedTicket& holder) { return holder.process == ctest; });
  if (!holders.empty()) {
    const SurveyedTicket& oldest = holders.front();
    fmt::print(
        stderr, "interlock: {}\n",
        printable(fmt::format(
            "tests may be kept waiting for '{}' (run {}, {}), and this system lets no wait be announced "
            "here. 'interlock status' shows waits, and so does output that is appended (>>) or piped",
            oldest.ticket.job, oldest.ticket.run, oldest.run.workspace)));
  }
} catch (const std::exception&) {
  // The run itself will say what is wrong with the lock folder.
}

std::string start_run(const std::string& role, const std::string& recording) {
  // If ctest has just been killed, our parent is whoever adopted us, and a run must not wait for that to end.
  const ProcessId ctest = parent_process();
  if (!RunToken::of_parent()) {
    throw Error("the ctest that loaded the tests is gone");
  }
  leave_unshared_console();
  Helper helper = start_helper(role);
  helper.channel.send({{std::to_string(ctest), recording}});
  warn_of_silent_waits(ctest);  // While the helper plans the run
  auto reply = helper.channel.receive();
  if (!reply) {
    throw Error("the run's coordinator died before the first test");
  }
  if (reply->parts.at(kStartStatus) != "0") {
    throw Error(reply->parts.at(kStartText));
  }
  return std::move(reply->parts.at(kStartText));
}

// ctest forks for every test, at a cost that grows with the most memory it has ever used. So it is given
// long code, in which each call is one line, a piece at a time.
std::string in_pieces(std::string_view code, const std::string& file_prefix) {
  constexpr std::size_t kPieceBytes = std::size_t{64} << 10;
  std::string includes;
  while (code.size() > kPieceBytes) {
    const auto piece = code.substr(0, code.find('\n', kPieceBytes) + 1);
    const auto file = fmt::format("{}-{}.cmake", file_prefix, code.size());
    write_file(file, piece);
    includes += cmake_call("include", {file}) + cmake_call("file", {"REMOVE", file});
    code.remove_prefix(piece.size());
  }
  return includes.append(code);
}

int load_tests(const Strings& arguments) {
  const auto& mode = arguments.at(0);
  const auto& recording = arguments.at(1);
  std::string code = RunToken{}.cmake_code();
  if (mode == kModeLaunch || mode == kModeMemcheck) {
    code = start_run(mode == kModeLaunch ? "__warden" : "__memory-check", recording);
  } else if (mode != kModeRecord) {
    const bool disabled = mode == kModeDisabled;
    code += native_form(*plan_for_ctest(parent_process(), recording), NativeExclusion::Backing::None,
                        disabled ? "a service cannot run while INTERLOCK_DISABLE is set" : "");
    if (disabled) {
      code += cmake_call("message", {"interlock: INTERLOCK_DISABLE is set, so the tests run without leases"});
    }
  }
  fmt::print("{}", in_pieces(code, recording));
  return 0;
}

int attach_again(const Strings& /*arguments*/) {
  attach(open_build_tree(fs::current_path()));
  return 0;
}

int finish_tests(const Strings& /*arguments*/) {
  const auto token = RunToken::of_parent();
  if (token && token->address.empty()) {
    throw Error(
        "this version of ctest never told the hook that it had read the last test file, so no test ran");
  }
  return token ? finish_run(*token) : 0;
}

// The words come in hex, since a CMake list cannot carry every text.
int discover(const Strings& arguments) {
  Strings words;
  for (const auto& word : arguments) {
    words.push_back(boost::algorithm::unhex(word.substr(1)));
  }
  const auto cmake = fs::path(program_of(parent_process())).replace_filename("cmake" + program_suffix());
  fmt::print("{}", discover_tests(words, cmake.string()));
  return 0;
}

}  // namespace

std::optional<int> run_internal_command(const Strings& arguments) {
  const std::map<std::string_view, std::function<int(const Strings&)>> commands{
      {"__attach", attach_again},
      {"__begin", begin_hook},
      {"__discover", discover},
      {"__load", load_tests},
      {"__finish", finish_tests},
      {"__refuse", [](const Strings& reason) -> int { throw Error(reason.at(0)); }},
      {"__stray", stray_main},
      {"__warden", [](const Strings&) { return warden_main(); }},
      {"__coordinator", [](const Strings&) { return coordinator_main(); }},
      {"__pass-calls", [](const Strings&) { return pass_calls_main(); }},
      {"__guardian", [](const Strings&) { return guardian_main(); }},
      {"__memory-check", [](const Strings&) { return memory_check_main(); }}};
  const auto command = arguments.empty() ? commands.end() : commands.find(arguments[0]);
  return command == commands.end() ? std::nullopt
                                   : std::optional(command->second({arguments.begin() + 1, arguments.end()}));
}

}  // namespace interlock
