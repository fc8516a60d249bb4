#include "lease/ledger.hpp"

#include "catch.hpp"
#include "lease/ledger_record.hpp"

using namespace interlock;

namespace {

Change joining(const std::string& run) {
  return {Change::Kind::Join, {.run = run}, {.workspace = "/src/" + run}};
}

}  // namespace

TEST_CASE("a conditional change fails once another has come first") {
  const ScratchFolder folder;
  Ledger one(folder.path());
  Ledger other(folder.path());
  other.commit(joining("b"));
  CHECK_FALSE(one.commit_if_unchanged(joining("a")));
  CHECK(one.board().runs.size() == 1);
  CHECK(one.commit_if_unchanged(joining("a")));
  other.catch_up();
  CHECK(other.board().runs.at("a").workspace == "/src/a");
}

TEST_CASE("a record that its writer left torn is skipped by every reader") {
  const ScratchFolder folder;
  Ledger early(folder.path());
  const auto whole = encode_record({.nonce = "1", .change = joining("torn")});
  AppendFile(folder.path() / "ledger").append("\n" + whole.substr(0, whole.size() - 1));
  early.commit(joining("a"));
  const Ledger late(folder.path());
  for (const Board* board : {&early.board(), &late.board()}) {
    REQUIRE(board->runs.size() == 1);
    CHECK(board->runs.contains("a"));
  }
}

TEST_CASE("a writer that slept through several compactions loses nothing") {
  const ScratchFolder folder;
  Ledger busy(folder.path());
  Ledger sleeper(folder.path());
  busy.commit(joining("a"));
  for (TicketId id = 1; id <= 100; ++id) {
    busy.commit({Change::Kind::Request, {.run = "a", .id = id}});
    busy.commit({Change::Kind::Release, {.run = "a", .id = id - 1}});
    busy.compact_beyond(0);
  }
  CHECK(fs::file_size(folder.path() / "ledger") < 2000);
  sleeper.commit(joining("b"));
  busy.check_intact();
  busy.catch_up();
  CHECK(busy.board().runs.size() == 2);
  REQUIRE(sleeper.board().tickets.size() == 1);
  CHECK(sleeper.board().tickets[0].id == 100);
}

TEST_CASE("whoever meets a seal finishes the compaction of a writer that died") {
  const ScratchFolder folder;
  Ledger survivor(folder.path());
  survivor.commit(joining("a"));
  ensure_shared_file(
      folder.path() / "next-1",
      encode_record({.base = 1, .snapshot = survivor.board(), .epoch = survivor.epoch()}) + "\n");
  AppendFile(folder.path() / "ledger")
      .append(encode_record({.nonce = "1", .base = 1, .successor = "next-1"}) + "\n");
  survivor.commit(joining("b"));
  CHECK_FALSE(fs::exists(folder.path() / "next-1"));
  CHECK(Ledger(folder.path()).board().runs.size() == 2);
}

TEST_CASE("a record cannot name a file outside the folder") {
  CHECK(decode_record(encode_record({.successor = "next-1"})).has_value());
  CHECK_FALSE(decode_record(encode_record({.successor = "../x"})).has_value());
  CHECK_FALSE(decode_record(encode_record({.change = joining("../x")})).has_value());
}

TEST_CASE("any text survives a record, and no part of a record is one") {
  Change change{Change::Kind::Request, {.run = "a", .job = std::string("end \\s\n\r\xff\0 end", 14)}};
  change.ticket.claims = {{.resource = "", .slots = {2, 3}, .preferred = {"\\"}}};
  const auto line = encode_record({.change = change});
  CHECK(line.find('\n') == std::string::npos);
  const Ticket ticket = decode_record(line).value().change.value().ticket;
  CHECK(ticket.job == change.ticket.job);
  CHECK(ticket.claims == change.ticket.claims);
  for (std::size_t size = 0; size < line.size(); ++size) {
    REQUIRE_FALSE(decode_record(line.substr(0, size)).has_value());
  }
}
