#include "evidence/queue_file.hpp"

#include <algorithm>

#include "evidence/critical_path.hpp"
#include "evidence/delays.hpp"
#include "evidence/fragments.hpp"

namespace interlock {
namespace {

constexpr std::size_t kMaxQueueEvents = 10000;

// A job can wait behind thousands of others in turn. Keeping its longest waits, and fewer of them in a
// larger run, keeps the file within what a reader accepts.
std::vector<const Wait*> listed_waits(const JobRecord& job, std::size_t jobs_in_run) {
  const auto limit = std::clamp<std::size_t>(400000 / jobs_in_run, 4, 1000);
  std::vector<const Wait*> listed;
  listed.reserve(job.waits.size());
  for (const auto& wait : job.waits) {
    listed.push_back(&wait);
  }
  if (listed.size() > limit) {
    std::ranges::stable_sort(listed, std::greater(),
                             [](const Wait* wait) { return wait->ended_at ? wait->length(0) : kNever; });
    listed.resize(limit);
    std::ranges::sort(listed);
  }
  return listed;
}

void add_waits(Json& entry, const JobRecord& job, std::size_t jobs_in_run, Micros now) {
  const bool waiting = !job.waits.empty() && !job.waits.back().ended_at;
  const Wait* explained = waiting ? &job.waits.back() : job.longest_wait(now);
  entry["waitReason"] = explained != nullptr ? text_or_null(explained->cause.reason) : Json();
  auto& waits = entry["waits"] = Json::array();
  for (const Wait* wait : listed_waits(job, jobs_in_run)) {
    waits.push_back(wait_json(*wait, now));
  }
  const std::size_t omitted = job.waits.size() - waits.size();
  set_if_any(entry, "omittedWaits", omitted);
}

Json queued_job_json(const RunRecord& run, std::size_t index, Micros now) {
  const auto& planned = run.plan.jobs[index];
  const auto& job = run.jobs[index];
  const auto first = std::ranges::find_if(job.attempts, &Attempt::ran);
  Json entry = outcome_json(run, index, now);
  entry["kind"] = planned.kind;
  entry["dependsOn"] = planned.depends_on;
  entry["after"] = planned.after;
  set_if_any(entry, "learnedAfter", planned.learned_after);
  entry["resources"] = claims_json(planned.resources);
  entry["granted"] = job.attempts.empty() ? Json::array() : granted_json(job.attempts.back().start.items);
  entry["runsAlone"] = text_or_null(planned.runs_alone);
  entry["queuedAt"] = time_or_null(job.queued_at);
  entry["startedAt"] = first == job.attempts.end() ? Json() : time_or_null(first->started_at);
  entry["endedAt"] = time_or_null(job.ended_at);
  entry["releasedAt"] = time_or_null(job.released_at);
  auto& spans = entry["spanIds"] = Json::array();
  for (const auto& attempt : job.attempts) {
    if (attempt.has_span() || (job.state == JobState::Running && &attempt == &job.attempts.back())) {
      spans.push_back(attempt.start.span_id);
    }
  }
  add_waits(entry, job, run.jobs.size(), now);
  return entry;
}

}  // namespace

const std::string& QueueWriter::job_text(const RunRecord& run, std::size_t job, Micros now) {
  auto& cached = jobs_[job];
  const auto& record = run.jobs[job];
  const bool ticking = record.state == JobState::Waiting || record.state == JobState::Running;
  if (cached.text.empty() || cached.events != record.events || ticking) {
    cached = {record.events, dump_json(queued_job_json(run, job, now))};
    cached.text.shrink_to_fit();
  }
  return cached.text;
}

const std::string& QueueWriter::transition_text(const RunRecord& run, std::size_t index) {
  auto& text = transitions_[index];
  if (text.empty()) {
    const auto& transition = run.transitions[index];
    Json entry;
    entry["sequence"] = index + 1;
    entry["at"] = iso_time(transition.at);
    entry["job"] = run.plan.jobs[transition.job].id;
    entry["state"] = state_name(transition.state);
    entry["reason"] = text_or_null(transition.reason);
    text = dump_json(entry);
  }
  return text;
}

void QueueWriter::write(std::ostream& stream, const RunRecord& run, Micros now) {
  JsonStream out(stream);
  out.member("schema", "interlock.queue.v1");
  write_run_members(out, run, now);
  jobs_.resize(run.jobs.size());
  out.open_array("jobs");
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    if (run.reports(job)) {
      out.serialised_element(job_text(run, job, now));
    }
  }
  out.close();

  const auto total = run.transitions.size();
  const auto omitted = total - std::min(total, kMaxQueueEvents);
  constexpr auto kGap = kMaxQueueEvents / 2;
  transitions_.erase(transitions_.lower_bound(kGap), transitions_.lower_bound(kGap + omitted));
  out.open_array("events");
  for (std::size_t shown = 0; shown < total - omitted; ++shown) {
    out.serialised_element(transition_text(run, shown < kGap ? shown : shown + omitted));
  }
  out.close();
  out.member("omittedEvents", omitted);
  out.member("criticalPath", run.finished() ? critical_job_ids(run, critical_path(run)) : Strings());
  out.member("advice", run.finished() ? advice(run, delays(run, now)) : Strings());
  out.close();
}

}  // namespace interlock
