#include "lease/heartbeat.hpp"

#include <algorithm>

#include "catch.hpp"
#include "lease/survivors.hpp"
#include "stage.hpp"

using namespace interlock;
using namespace interlock::testing;

namespace {

RunAddress made_up_run(const Stage& stage) {
  RunAddress run{{stage.locks()}, "epoch", "run"};
  fs::create_directories(run.folder.runs());
  return run;
}

// Returns once two samples in a row are alike, and gives the time of the last activity.
Micros beat_until_idle(Heartbeat& heartbeat, const RunAddress& run) {
  Micros last = -1;
  for (const Micros until = steady_now() + kPatience; steady_now() < until;) {
    Poller().wait(heartbeat.beat() - steady_now());
    heartbeat.beat_now();
    if (const Micros active_at = read_heartbeat(run, "guardian").active_at;
        std::exchange(last, active_at) == active_at) {
      return last;
    }
  }
  FAIL("the tree never looked idle");
  return 0;
}

}  // namespace

TEST_CASE("a heartbeat follows the tree beneath another process") {
  Stage stage;
  const RunAddress run = made_up_run(stage);
  const ProcessId root = stage.start(actor({"leave-survivor", stage.address()}));
  Actor parent = stage.meet("parent");
  Actor child = stage.meet("survivor");
  Heartbeat heartbeat(run, "guardian", token_of(root));

  for (Actor* member : {&parent, &child}) {
    const Micros before = beat_until_idle(heartbeat, run);
    // Wine counts processor time only in steps of 10 ms.
    for (const Micros until = steady_now() + kPatience;
         read_heartbeat(run, "guardian").active_at == before && steady_now() < until; heartbeat.beat_now()) {
      REQUIRE(member->answers());
    }
    CHECK(beat_until_idle(heartbeat, run) > before);
  }

  // The root is named, but a process never counts its own descendants as survivors.
  CHECK(find_survivors(run).empty());
  CHECK(std::ranges::count(read_heartbeat(run, "guardian").processes, token_of(root)) == 1);

  parent.dismiss();
  stage.finish(root);
  heartbeat.beat_now();
  CHECK_FALSE(read_heartbeat(run, "guardian").processes.empty());
  child.dismiss();
  REQUIRE(child.ends());
  beat_until_idle(heartbeat, run);
  CHECK(read_heartbeat(run, "guardian").processes.empty());

  remove_run_files(run);
  CHECK(fs::is_empty(run.folder.runs()));
}

TEST_CASE("a shorter heartbeat replaces a longer one") {
  const Stage stage;
  const RunAddress run = made_up_run(stage);
  write_heartbeat(run, "a", {100000, 200000, {"1:2:3", "4:5:6"}});
  write_heartbeat(run, "a", {1, 9, {"7:8:9"}});
  write_heartbeat(run, "../b", {5, 2});
  CHECK(read_heartbeat(run, "a") == HeartbeatRecord{1, 9, {"7:8:9"}});
  CHECK(read_all_heartbeats(run) == HeartbeatRecord{5, 9, {"7:8:9"}});
}

TEST_CASE("a heartbeat that cannot be written is no error") {
  const Stage stage;
  const RunAddress run = made_up_run(stage);
  write_file(run.heartbeats(), "in the way");
  Heartbeat heartbeat(run, "guardian", token_of(own_process()));
  heartbeat.note_activity();
  CHECK_NOTHROW(heartbeat.beat_now());
  CHECK(read_all_heartbeats(run) == HeartbeatRecord());
}
