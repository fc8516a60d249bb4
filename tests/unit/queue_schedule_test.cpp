#include "evidence/queue_schedule.hpp"

#include "catch.hpp"

using namespace interlock;

namespace {

// How many seconds after a write the next is due, if that many events follow the write at once.
Micros seconds_until_due(std::int64_t bytes, int events) {
  QueueSchedule schedule;
  schedule.note_event();
  schedule.note_write(bytes, 0);
  for (int count = 0; count < events; ++count) {
    schedule.note_event();
  }
  Micros seconds = 1;
  while (!schedule.is_due(seconds * kSecond)) {
    ++seconds;
  }
  return seconds;
}

}  // namespace

TEST_CASE("a queue is rewritten as fast as its events and the time pay for it") {
  CHECK(seconds_until_due(8000, 0) == 1);
  CHECK(seconds_until_due(150000, 1) == 1);
  CHECK(seconds_until_due(5000000, 0) == 500);
  CHECK(seconds_until_due(5000000, 1) == 49);
  CHECK(seconds_until_due(5000000, 30) == 20);
  CHECK(seconds_until_due(5000000, 100000) == 5);
}

TEST_CASE("a run's first event is shown at once, however large its queue") {
  QueueSchedule schedule;
  schedule.note_write(50000000, 0);
  CHECK_FALSE(schedule.is_due(kSecond));
  schedule.note_event();
  CHECK(schedule.is_due(kSecond));
}
