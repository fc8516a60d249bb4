// Replays a ledger, and grants whatever may then start.

#include <algorithm>

#include "fuzz.hpp"
#include "lease/admission.hpp"
#include "lease/ledger_record.hpp"

namespace interlock {
namespace {

bool grant_one(Board& board) {
  for (const Decision& decision : decide(board)) {
    if (decision.shares) {
      fuzz::require(decision.shares->size() == decision.ticket->claims.size(), "all claims are granted");
      Change grant{Change::Kind::Grant, *decision.ticket};
      grant.ticket.shares = *decision.shares;
      board.apply(grant);
      return true;
    }
  }
  return false;
}

}  // namespace

void fuzz::take(std::string_view input) {
  Board board;
  for (const auto& line : split(input, "\n")) {
    const auto record = decode_record(line);
    if (!record) {
      continue;
    }
    const auto text = encode_record(*record);
    const auto again = decode_record(text);
    require(again && encode_record(*again) == text, "a record reads back as it was written");
    if (record->snapshot) {
      board = *record->snapshot;
    } else if (record->change) {
      board.apply(*record->change);
    }
  }
  for (std::size_t left = board.tickets.size(); left > 0 && grant_one(board); --left) {
  }
}

}  // namespace interlock
