#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <queue>
#include <set>

#include "evidence/fragments.hpp"
#include "evidence/parts.hpp"
#include "evidence/spans.hpp"
#include "evidence/stretches.hpp"
#include "report/exports.hpp"

namespace interlock {
namespace {

// Each run is two processes, so that waits are drawn apart from work.
std::size_t process_of(std::size_t origin, bool waits) {
  return 2 * origin + (waits ? 2 : 1);
}

struct Slice {
  std::size_t process = 0;
  Stretch time;
  std::size_t thread = 0;
};

class PerfettoWriter {
 public:
  PerfettoWriter(std::ostream& stream, const RunRecord& run) : out_(stream), run_(run) {}

  void write() {
    out_.member("displayTimeUnit", "ms");
    out_.member("otherData", {{"runId", run_.plan.run_id}, {"startedAt", iso_time(run_.plan.started_at)}});
    out_.open_array("traceEvents");
    lay_out();
    for_each_span(run_, [&](const Span& span) { write_span(span); });
    for (std::size_t job = 0; job < run_.jobs.size(); ++job) {
      for (const auto& wait : run_.jobs[job].waits) {
        const auto awaited = wait.cause.kind == WaitKind::Slot ? "a slot" : wait.cause.resource;
        Json arguments = wait_json(run_, wait, run_.latest);
        arguments["jobId"] = run_.plan.jobs[job].id;
        write_slice(&wait, "wait", fmt::format("{} waits for {}", run_.plan.jobs[job].name, awaited),
                    arguments);
      }
    }
    out_.close();
    out_.close();
  }

 private:
  // Times count from the run's start: Perfetto reads them as doubles and scales them to nanoseconds.
  void add_slice(const void* key, std::size_t origin, bool is_wait, Micros from, Micros to) {
    const std::size_t process = process_of(origin, is_wait);
    const Micros start = time_into_run(run_, origin, from);
    auto& slice = slices_[key] = {process, {start, start + std::max<Micros>(to - from, 1)}};
    by_process_[process].push_back(&slice);
  }

  void lay_out() {
    for (const auto& job : run_.jobs) {
      for (const auto& attempt : job.attempts) {
        if (attempt.has_span()) {
          add_slice(&attempt, attempt.origin, false, attempt.started_at, attempt.ended_at);
        }
      }
      for (const auto& wait : job.waits) {
        add_slice(&wait, wait.origin, true, wait.started_at, wait.ended_at.value_or(run_.latest));
      }
    }
    // Perfetto takes a thread whose id equals its process's for the main one, so the two never meet.
    next_thread_ = process_of(run_.origins.size(), true);
    for (auto& [process, slices] : by_process_) {
      const auto& origin = run_.origins[(process - 1) / 2];
      write_name("process_name", process, 0,
                 fmt::format("{} of {} on {}", process % 2 == 0 ? "Waits" : "Jobs",
                             run_.origins.size() > 1 ? origin.label : origin.run_id, origin.scope.host));
      assign_lanes(process, slices);
    }
  }

  // Slices of a lane never touch, so that a flow's instant lies in exactly one.
  void assign_lanes(std::size_t process, std::vector<Slice*>& slices) {
    std::ranges::stable_sort(slices, {}, [](const Slice* slice) { return slice->time.from; });
    using Busy = std::pair<Micros, std::size_t>;
    std::priority_queue<Busy, std::vector<Busy>, std::greater<>> busy;
    std::set<std::size_t> idle;
    for (Slice* slice : slices) {
      for (; !busy.empty() && busy.top().first < slice->time.from; busy.pop()) {
        idle.insert(busy.top().second);
      }
      if (idle.empty()) {
        write_name("thread_name", process, next_thread_, fmt::format("lane {}", busy.size() + 1));
        idle.insert(next_thread_++);
      }
      slice->thread = idle.extract(idle.begin()).value();
      busy.emplace(slice->time.to, slice->thread);
    }
  }

  void write_name(const char* kind, std::size_t process, std::size_t thread, const std::string& name) {
    out_.element(
        {{"ph", "M"}, {"name", kind}, {"pid", process}, {"tid", thread}, {"args", {{"name", name}}}});
  }

  void write_slice(const void* key, const char* category, const std::string& name, const Json& arguments) {
    const auto& slice = slices_.at(key);
    out_.element({{"ph", "X"},
                  {"cat", category},
                  {"name", name},
                  {"pid", slice.process},
                  {"tid", slice.thread},
                  {"ts", slice.time.from},
                  {"dur", slice.time.to - slice.time.from},
                  {"args", arguments}});
  }

  void write_flow_end(const char* phase, const Slice& slice, Micros at) {
    out_.element({{"ph", phase},
                  {"cat", "prerequisite"},
                  {"name", "prerequisite"},
                  {"id", flows_},
                  {"bp", "e"},
                  {"pid", slice.process},
                  {"tid", slice.thread},
                  {"ts", at}});
  }

  void write_span(const Span& span) {
    write_slice(&span.attempt, "job", span.declared.name,
                {{"jobId", span.declared.id},
                 {"spanId", span.attempt.start.span_id},
                 {"attempt", span.attempt.number},
                 {"state", state_name(span.end.state)},
                 {"queueMs", milliseconds(span.attempt.queue_time)},
                 {"cpuMs", milliseconds(span.end.cpu_time)},
                 {"peakMemoryBytes", span.end.peak_memory_bytes},
                 {"resources", claims_json(span.declared.resources)}});
    const auto& target = slices_.at(&span.attempt);
    for (const auto& link : span.links) {
      const auto& source = slices_.at(link.attempt);
      ++flows_;
      // A service is still running when its dependent starts.
      write_flow_end("s", source, std::max(source.time.from, std::min(source.time.to, target.time.from) - 1));
      write_flow_end("f", target, target.time.from);
    }
  }

  JsonStream out_;
  const RunRecord& run_;
  std::map<const void*, Slice> slices_;  ///< By attempt or wait
  std::map<std::size_t, std::vector<Slice*>> by_process_;
  std::size_t next_thread_ = 0;
  std::size_t flows_ = 0;
};

}  // namespace

void write_perfetto(std::ostream& stream, const RunRecord& run) {
  PerfettoWriter(stream, run).write();
}

}  // namespace interlock
