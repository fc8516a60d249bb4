#include "evidence/queue_file.hpp"

#include <algorithm>

#include "evidence/abridging.hpp"
#include "evidence/critical_path.hpp"
#include "evidence/delays.hpp"
#include "evidence/fragments.hpp"
#include "evidence/parts.hpp"
#include "evidence/summary.hpp"

namespace interlock {
namespace {

constexpr std::ptrdiff_t kMaxQueueEvents = 10000;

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

void add_waits(Json& entry, const RunRecord& run, const JobRecord& job, Micros now) {
  const bool waiting = !job.waits.empty() && !job.waits.back().ended_at;
  const Wait* explained = waiting ? &job.waits.back() : job.longest_wait(now);
  entry["waitReason"] = explained != nullptr ? text_or_null(explained->cause.reason) : Json();
  auto& waits = entry["waits"] = Json::array();
  for (const Wait* wait : listed_waits(job, run.jobs.size())) {
    waits.push_back(wait_json(run, *wait, now));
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
  set_if_any(entry, "suites", planned.suites);
  set_if_any(entry, "learnedAfter", planned.learned_after);
  entry["resources"] = claims_json(listed_claims(run, job, planned));
  entry["granted"] = job.attempts.empty() ? Json::array() : granted_json(job.attempts.back().start.items);
  entry["runsAlone"] = text_or_null(planned.runs_alone);
  entry["queuedAt"] = time_or_null(job.queued_at);
  entry["startedAt"] = first == job.attempts.end() ? Json() : time_or_null(first->started_at);
  entry["endedAt"] = time_or_null(job.ended_at);
  entry["releasedAt"] = time_or_null(job.released_at);
  auto& spans = entry["spanIds"] = Json::array();
  auto& history = entry["history"] = Json::array();
  for (const auto& attempt : job.attempts) {
    if (attempt.has_span() || job.is_running(attempt)) {
      spans.push_back(attempt.start.span_id);
    }
    history.push_back(attempt_json(run, job, attempt, now));
  }
  add_waits(entry, run, job, now);
  return entry;
}

std::vector<std::size_t> listed_transitions(const RunRecord& run) {
  std::vector<bool> is_listed(run.jobs.size());
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    is_listed[job] = has_listed_events(run, run.jobs[job]);
  }
  std::vector<std::size_t> listed;
  for (std::size_t index = 0; index < run.transitions.size(); ++index) {
    if (is_listed[run.transitions[index].job]) {
      listed.push_back(index);
    }
  }
  if (std::ssize(listed) > kMaxQueueEvents) {
    listed.erase(listed.begin() + kMaxQueueEvents / 2, listed.end() - kMaxQueueEvents / 2);
  }
  return listed;
}

Strings root_cause_ids(const RunRecord& run) {
  Strings ids;
  for (const auto& cause : root_causes(run)) {
    ids.push_back(run.plan.jobs[cause.job].id);
  }
  return ids;
}

void write_queued_parts(JsonStream& out, const RunRecord& run, const std::vector<Delay>& found) {
  out.open_array("parts");
  for (std::size_t origin = 0; origin < run.origins.size(); ++origin) {
    const RunRecord& part = part_record(run, origin);
    Json entry = part_json(run, origin);
    entry["criticalPath"] = critical_job_ids(part, critical_path(part));
    entry["advice"] = part_advice(run, found, origin);
    out.element(entry);
  }
  out.close();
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
    set_part(entry, run, transition.origin);
    text = dump_json(entry);
  }
  return text;
}

void QueueWriter::write(std::ostream& stream, const RunRecord& run, Micros now) {
  JsonStream out(stream);
  out.member("schema", "interlock.queue.v1");
  write_run_members(out, run, now);
  const auto found = run.finished() ? delays(run, now) : std::vector<Delay>();
  const auto held_back = held_back_by_job(found);
  if (is_merged(run)) {
    write_queued_parts(out, run, found);
  }
  out.member("rootCauses", root_cause_ids(run));
  jobs_.resize(run.jobs.size());
  out.open_array("jobs");
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    if (const auto held = held_back.find(job); held != held_back.end()) {
      Json entry = queued_job_json(run, job, now);
      entry["heldBack"] = held_back_json(run, held->second);
      out.element(entry);
    } else if (run.reports(job)) {
      out.serialised_element(job_text(run, job, now));
    }
  }
  out.close();

  const auto listed = listed_transitions(run);
  std::erase_if(transitions_,
                [&](const auto& cached) { return !std::ranges::binary_search(listed, cached.first); });
  out.open_array("events");
  for (const std::size_t index : listed) {
    out.serialised_element(transition_text(run, index));
  }
  out.close();
  out.member("omittedEvents", run.transitions.size() - listed.size());
  if (is_abridged(run)) {
    out.member("abridged", true);
  }
  out.member("criticalPath", run.finished() ? critical_job_ids(run, critical_path(run)) : Strings());
  out.member("advice", advice(run, found));
  out.close();
}

}  // namespace interlock
