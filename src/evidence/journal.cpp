#include "evidence/journal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "evidence/folder.hpp"
#include "evidence/fragments.hpp"

namespace interlock {
namespace {

constexpr std::array<std::string_view, 3> kEndingNames{"completed", "cancelled", "broken"};
// In the order of Event::what.
constexpr std::array<std::string_view, 8> kEventNames{"requested", "waiting",  "started",  "ended",
                                                      "settled",   "released", "digested", "finished"};

template <class Enum, std::size_t Size>
Enum value_named(const std::array<std::string_view, Size>& names, const Json& name) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  if (found == names.end()) {
    throw Error(fmt::format("expected one of {}", fmt::join(names, ", ")));
  }
  return static_cast<Enum>(found - names.begin());
}

JobState final_state_from(const Json& name) {
  const auto state = value_named<JobState>(kStateNames, name);
  if (!is_final(state)) {
    throw Error(fmt::format("a job cannot end as {}", state_name(state)));
  }
  return state;
}

std::size_t count_from(const Json& value) {
  if (!value.is_number_unsigned()) {
    throw Error("an index or size is not a whole number");
  }
  return value.get<std::size_t>();
}

// Readers open this path, so it must be a file directly in logs/.
std::string log_path_from(const Json& value) {
  auto log = value.get<std::string>();
  const fs::path path(log);
  if (!log.empty() && (path.parent_path() != kLogFolder || path.filename().string().starts_with('.'))) {
    throw Error("a log lies outside logs/");
  }
  return log;
}

struct LineWriter {
  Json& line;

  void operator()(const event::Requested& event) { line["job"] = event.job; }
  void operator()(const event::Released& event) { line["job"] = event.job; }

  void operator()(const event::Waiting& event) {
    line["job"] = event.job;
    line["kind"] = wait_kind_name(event.kind);
    line["resource"] = event.resource;
    line["holder"] = holder_json(event.holder);
    set_if_any(line, "reason", event.reason);
    set_if_any(line, "holderLacksParallelSafe", event.holder_lacks_parallel_safe);
  }

  void operator()(const event::Started& event) {
    line["job"] = event.job;
    line["spanId"] = event.span_id;
    line["log"] = event.log;
    line["granted"] = granted_json(event.items);
    line["argumentCount"] = event.argument_count;
    line["argumentBytes"] = event.argument_bytes;
    line["executable"] = event.executable;
    set_if_any(line, "sandbox", event.sandbox);
  }

  void operator()(const event::Ended& event) {
    line["job"] = event.job;
    line["state"] = state_name(event.state);
    line["exitCode"] = event.exit_code;
    line["signal"] = event.signal;
    line["cpuMicros"] = event.cpu_time;
    line["peakMemoryBytes"] = event.peak_memory_bytes;
    line["outputBytes"] = event.output_bytes;
    set_if_any(line, "reason", event.reason);
    set_if_any(line, "leaked", event.leaked);
    set_if_any(line, "alone", event.alone);
    set_if_any(line, "reachedOutside", event.reached_outside);
    set_if_any(line, "silent", event.silent);
    if (!event.beside.listed.empty()) {
      line["beside"] = neighbours_json(event.beside);
    }
  }

  void operator()(const event::Settled& event) {
    line["job"] = event.job;
    line["state"] = state_name(event.state);
    set_if_any(line, "reason", event.reason);
    set_if_any(line, "rootCause", event.root_cause);
  }

  void operator()(const event::Digested& event) {
    line["executable"] = event.executable;
    line["digest"] = event.digest;
  }

  void operator()(const event::Finished& event) {
    line["ending"] = kEndingNames.at(static_cast<std::size_t>(event.ending));
    set_if_any(line, "reason", event.reason);
  }
};

Holder holder_from(const Json& holder) {
  return {holder.at("runId"), holder.at("job"), holder.at("workspace")};
}

Neighbours neighbours_from(const Json& beside) {
  Neighbours neighbours{.omitted = count_from(beside.at("omitted"))};
  for (const auto& entry : beside.at("jobs")) {
    neighbours.listed.push_back(
        {holder_from(entry), value_named<NeighbourKind>(kNeighbourKindNames, entry.at("kind"))});
  }
  return neighbours;
}

event::Waiting waiting_from(const Json& line) {
  event::Waiting event{count_from(line.at("job")), value_named<WaitKind>(kWaitKindNames, line.at("kind")),
                       line.at("resource")};
  if (const auto& holder = line.at("holder"); !holder.is_null()) {
    event.holder = holder_from(holder);
  }
  event.reason = line.value("reason", "");
  event.holder_lacks_parallel_safe = line.value("holderLacksParallelSafe", false);
  return event;
}

event::Started started_from(const Json& line) {
  event::Started event{.job = count_from(line.at("job")),
                       .span_id = checked_hex(line.at("spanId"), 16),
                       .log = log_path_from(line.at("log")),
                       .argument_count = count_from(line.at("argumentCount")),
                       .argument_bytes = count_from(line.at("argumentBytes")),
                       .executable = count_from(line.at("executable")),
                       .sandbox = line.contains("sandbox") ? count_from(line["sandbox"]) : 0};
  for (const auto& grant : line.at("granted")) {
    event.items.push_back({grant.at("resource"), grant.at("items").get<Strings>()});
  }
  return event;
}

event::Ended ended_from(const Json& line) {
  return {.job = count_from(line.at("job")),
          .state = final_state_from(line.at("state")),
          .reason = line.value("reason", ""),
          .exit_code = line.at("exitCode").get<std::optional<int>>(),
          .signal = line.at("signal").get<std::optional<int>>(),
          .cpu_time = checked_time(line.at("cpuMicros")),
          .peak_memory_bytes = line.at("peakMemoryBytes"),
          .output_bytes = line.at("outputBytes"),
          .leaked = line.value("leaked", false),
          .alone = line.value("alone", false),
          .beside = line.contains("beside") ? neighbours_from(line["beside"]) : Neighbours(),
          .reached_outside = line.value("reachedOutside", false),
          .silent = line.value("silent", false)};
}

decltype(Event::what) event_from(const Json& line) {
  const auto name = kEventNames.at(value_named<std::size_t>(kEventNames, line.at("event")));
  if (name == "requested") {
    return event::Requested{count_from(line.at("job"))};
  }
  if (name == "waiting") {
    return waiting_from(line);
  }
  if (name == "started") {
    return started_from(line);
  }
  if (name == "ended") {
    return ended_from(line);
  }
  if (name == "settled") {
    return event::Settled{
        count_from(line.at("job")), final_state_from(line.at("state")), line.value("reason", ""),
        line.contains("rootCause") ? std::optional(count_from(line["rootCause"])) : std::nullopt};
  }
  if (name == "released") {
    return event::Released{count_from(line.at("job"))};
  }
  if (name == "digested") {
    return event::Digested{count_from(line.at("executable")), line.at("digest")};
  }
  return event::Finished{value_named<event::Ending>(kEndingNames, line.at("ending")),
                         line.value("reason", "")};
}

Event event_in(std::string_view text) {
  const Json line = parse_json(text, "the line");
  return {checked_time(line.at("at")), event_from(line)};
}

}  // namespace

Journal::Journal(fs::path file) : file_(std::move(file)), stream_(file_, std::ios::binary | std::ios::app) {}

void Journal::append(const Event& event) {
  Json line;
  line["at"] = event.at;
  line["event"] = kEventNames.at(event.what.index());
  std::visit(LineWriter{line}, event.what);
  if (failure_.empty() && !(stream_ << dump_json(line) + '\n').flush()) {
    failure_ = fmt::format("cannot write {}: {}", file_.string(), std::generic_category().message(errno));
  }
  if (!failure_.empty()) {
    throw Error(failure_);
  }
}

JournalReader::JournalReader(const fs::path& file) : stream_(file, std::ios::binary) {
  if (!stream_) {
    fail_on_file("read", file);
  }
}

std::optional<Event> JournalReader::next() {
  std::string more;
  if (!stream_.good()) {
    // Some C libraries read nothing more after the end of a file, until a seek.
    stream_.clear();
    stream_.seekg(stream_.tellg());
  }
  std::getline(stream_, more);
  line_ += more;
  return stream_.good() ? std::optional(event_in(std::exchange(line_, {}))) : std::nullopt;
}

std::uintmax_t replay_journal(const fs::path& file, RunRecord& run, std::uintmax_t limit) {
  const std::string text = read_file(file, limit);
  std::size_t start = 0;
  std::size_t number = 1;
  for (auto end = text.find('\n'); end != std::string::npos; end = text.find('\n', start), ++number) {
    try {
      run.apply(event_in(std::string_view(text).substr(start, end - start)));
    } catch (const std::exception& error) {
      throw unreadable(fmt::format("{}:{}", file.string(), number), error);
    }
    start = end + 1;
  }
  return start;
}

}  // namespace interlock
