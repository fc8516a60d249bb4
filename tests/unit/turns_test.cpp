#include "lease/turns.hpp"

#include "catch.hpp"

using namespace interlock;

namespace {

// An earlier run "a" and a later run "b", in different checkouts, each with one waiting ticket.
bool later_run_yields(const Turn& earlier, const Turn& later, Strings outer_runs = {}) {
  Board board;
  board.apply({Change::Kind::Join, {.run = "a"}, {.checkout = "a"}});
  board.apply({Change::Kind::Join, {.run = "b"}, {.outer_runs = std::move(outer_runs), .checkout = "b"}});
  board.apply({Change::Kind::Request, {.run = "b", .id = 1, .turn = later}});
  board.apply({Change::Kind::Request, {.run = "a", .id = 1, .turn = earlier}});
  const bool yields = yields_to(board, *board.find("b", 1)) != nullptr;
  CHECK(board.tickets.back().run == (yields ? "b" : "a"));
  CHECK(yields_to(board, *board.find("a", 1)) == nullptr);
  return yields;
}

}  // namespace

TEST_CASE("a later serial run yields unless it is short, cannot wait, or does not meet the earlier one") {
  const Claim project{"|project:p"};
  CHECK(later_run_yields({project, 10}, {project, 6}));
  CHECK_FALSE(later_run_yields({project, 10}, {project, 5}));
  CHECK_FALSE(later_run_yields({project, 1}, {project, 1}));
  CHECK_FALSE(later_run_yields({project, 10}, {project, 10, false}));
  CHECK_FALSE(later_run_yields({project, 10}, {project, 10}, {"a"}));
  CHECK(later_run_yields({project, 10}, {project, 10}, {"of-another-lock-folder"}));
  CHECK_FALSE(later_run_yields({project, 10}, {{"|project:q"}, 10}));
  CHECK_FALSE(later_run_yields({project, 10}, {{.resource = project.resource, .within_checkout = true}, 10}));
}

TEST_CASE("a run that does not come back for its turn loses it, also when its last lease became a hold") {
  for (const auto ending : {Change::Kind::Release, Change::Kind::Hold}) {
    const Turn turn{{"|project:p"}, 10};
    Board board;
    board.apply({Change::Kind::Join, {.run = "a"}, {.checkout = "a"}});
    board.apply({Change::Kind::Join, {.run = "b"}, {.checkout = "b"}});
    board.apply({Change::Kind::Request, {.run = "a", .id = 1, .turn = turn}});
    board.apply({Change::Kind::Grant, {.run = "a", .id = 1}});
    board.apply({Change::Kind::Request, {.run = "b", .id = 1, .turn = turn}});
    board.apply({ending, {.run = "a", .id = 1}});
    CHECK(yields_to(board, *board.find("b", 1)) != nullptr);
    board.apply({Change::Kind::Park, {.run = "a", .id = 1}});
    CHECK(yields_to(board, *board.find("b", 1)) == nullptr);
  }
}
