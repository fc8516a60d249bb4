#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

#include "base/error.hpp"
#include "catch.hpp"
#include "evidence/folder.hpp"
#include "made_up_run.hpp"

using namespace interlock;
using namespace interlock::made_up;

namespace {

template <class Action>
void four_at_once(const Action& action) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int count = 0; count < 4; ++count) {
    threads.emplace_back(action);
  }
}

fs::path finished_run(const fs::path& build, int minutes_ago, const fs::path& requested = {}) {
  auto folder = reserve_evidence_folder(build, new_run_id(), requested).path();
  write_file(folder / kRunFile, "{}");
  fs::last_write_time(folder / kRunFile,
                      fs::file_time_type::clock::now() - std::chrono::minutes(minutes_ago));
  return folder;
}

std::string numbered_bytes(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    bytes += std::to_string(bytes.size()) + std::string(1000, '.');
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

TEST_CASE("of four runs given one evidence folder, one wins") {
  const ScratchFolder build;
  for (int round = 0; round < 50; ++round) {
    const auto wanted = build.path() / std::to_string(round) / "evidence";
    std::atomic<int> refused = 0;
    four_at_once([&] {
      try {
        reserve_evidence_folder(build.path(), new_run_id(), wanted);
      } catch (const UsageError&) {
        ++refused;
      }
    });
    REQUIRE(refused == 3);
    REQUIRE(latest_evidence(build.path()) == fs::canonical(wanted));
  }
}

TEST_CASE("a requested folder that holds anything is refused and left alone") {
  const ScratchFolder build;
  write_file(build.path() / "mine", "kept");
  CHECK_THROWS_AS(reserve_evidence_folder(build.path(), new_run_id(), build.path()), UsageError);
  CHECK_THROWS_AS(reserve_evidence_folder(build.path(), new_run_id(), build.path() / "mine"), UsageError);
  CHECK_THROWS_AS(latest_evidence(build.path()), UsageError);
  CHECK(std::distance(fs::directory_iterator(build.path()), {}) == 1);
}

TEST_CASE("pruning keeps the last 20 finished runs, live runs and requested folders") {
  const ScratchFolder build;
  const auto live = reserve_evidence_folder(build.path(), new_run_id(), {});
  fs::last_write_time(live.path() / kJournalFile, fs::file_time_type::clock::now() - std::chrono::hours(9));
  const auto long_run = finished_run(build.path(), 0);
  const auto elsewhere = finished_run(build.path(), 200, build.path() / "elsewhere");
  const auto inside = finished_run(build.path(), 200, build.path() / "Testing" / "Interlock" / new_run_id());
  std::vector<fs::path> runs;
  for (int age = 30; age > 0; --age) {
    runs.push_back(finished_run(build.path(), age));
  }
  four_at_once([&] { prune_evidence(build.path()); });
  CHECK(fs::exists(live.path() / kJournalFile));
  CHECK(fs::exists(long_run / kRunFile));
  CHECK(fs::exists(elsewhere / kRunFile));
  CHECK(fs::exists(inside / kRunFile));
  for (std::size_t run = 0; run < runs.size(); ++run) {
    CHECK(fs::exists(runs[run]) == (run >= 11));
  }
  CHECK(latest_evidence(build.path()) == runs.back());
}

TEST_CASE("pruning keeps runs up to 500 MB, and always the last and the last full one") {
  const ScratchFolder build;
  const auto run_of = [&](std::uintmax_t megabytes, int minutes_ago) {
    auto folder = finished_run(build.path(), minutes_ago);
    fs::create_directory(folder / kLogFolder);
    write_file(folder / kLogFolder / "sparse", "");
    fs::resize_file(folder / kLogFolder / "sparse", megabytes * 1000000);
    return folder;
  };
  const auto earlier_full = run_of(100, 9);
  const auto full = run_of(200, 8);
  const auto tiny = run_of(0, 7);
  const auto too_many = run_of(120, 6);
  const auto fits = run_of(120, 5);
  const auto last = run_of(120, 4);
  mark_as_full_run(earlier_full);
  mark_as_full_run(full);
  prune_evidence(build.path());
  for (const auto& run : {earlier_full, full, tiny, too_many, fits, last}) {
    CHECK(fs::exists(run) == (run != earlier_full && run != too_many));
  }
  const auto huge = run_of(501, 3);
  prune_evidence(build.path());
  for (const auto& run : {full, tiny, fits, last, huge}) {
    CHECK(fs::exists(run) == (run == full || run == huge));
  }
  mark_as_full_run(huge);
  const auto rerun = run_of(1, 2);
  run_of(1, 1);
  prune_evidence(build.path());
  CHECK(fs::exists(huge));
  CHECK(fs::exists(rerun));
}

TEST_CASE("a run without a plan is starting or dead, and is pruned only when dead") {
  const ScratchFolder build;
  std::optional<LiveFolder> reserved = reserve_evidence_folder(build.path(), new_run_id(), {});
  const fs::path folder = reserved->path();
  fs::last_write_time(folder / kJournalFile, fs::file_time_type::clock::now() - std::chrono::hours(9));
  for (int age = 19; age > 0; --age) {
    finished_run(build.path(), age);
  }
  CHECK(contains(thrown_by([&] { read_run(folder); }), "has not written its plan yet"));
  reserved.reset();
  CHECK(contains(thrown_by([&] { read_run(folder); }), "died before it wrote its plan"));
  prune_evidence(build.path());
  CHECK(fs::exists(folder));

  finished_run(build.path(), 0);
  reserved.emplace(folder);
  prune_evidence(build.path());
  CHECK(fs::exists(folder));
  reserved.reset();
  prune_evidence(build.path());
  CHECK_FALSE(fs::exists(folder));
}

TEST_CASE("a log keeps its first and last 8 MiB and counts the rest") {
  constexpr auto kKept = LogFile::kKeptBytes;
  const ScratchFolder folder;
  const auto path = folder.path() / "log";
  const auto all = numbered_bytes(5 * kKept + 13);
  for (const std::size_t size : {std::size_t{1}, kKept + 1, 2 * kKept, 2 * kKept + 1, all.size()}) {
    for (const std::size_t step : {std::size_t{65521}, all.size()}) {
      const auto output = std::string_view(all).substr(0, size);
      LogFile log(path);
      for (std::size_t done = 0; done < size; done += step) {
        log.append(output.substr(done, step));
      }
      CHECK(fs::file_size(path) >= std::min(size, 2 * kKept));
      log.close();
      std::string expected(output.substr(0, size > 2 * kKept ? kKept : size));
      if (size > 2 * kKept) {
        expected += "\n[interlock: " + std::to_string(size - 2 * kKept) +
                    " bytes dropped here; the first and last 8 MiB are kept]\n";
        expected += output.substr(size - kKept);
      }
      CHECK(digest_of(read_file(path)) == digest_of(expected));
    }
  }
  CHECK(log_tail(path, 5) == all.substr(all.size() - 5));
  CHECK_THROWS_AS(LogFile(folder.path() / "removed run" / "logs" / "log").append("x"), Error);
}

TEST_CASE("any job name gives a plain log name") {
  CHECK(log_name(3, "../a b/\xff", 2) == "logs/3-___a_b__.2.log");
  CHECK(log_name(3, std::string(5000, 'x'), 1).size() < 100);
}
