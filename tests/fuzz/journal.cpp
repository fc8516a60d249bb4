// Folds a journal into a plan of three jobs, and measures them as the reports do.

#include "evidence/journal.hpp"

#include "fuzz.hpp"

void interlock::fuzz::take(std::string_view input) {
  RunRecord run(RunPlan{.jobs = {{.id = "test:a"}, {.id = "test:b"}, {.id = "test:c"}}});
  require(replay_journal(as_file(input), run) == input.rfind('\n') + 1, "every whole line is read");
  for (const JobRecord& job : run.jobs) {
    require(job.queue_time(run.latest) >= 0 && job.run_time(run.latest) >= 0, "no length is negative");
    require(!run.finished() || is_final(job.state), "every job of a finished run is in a final state");
    require(job.waits.empty() == (job.longest_wait(run.latest) == nullptr), "one wait is the longest");
  }
  require(!status_name(run).empty(), "the run has a status");
}
