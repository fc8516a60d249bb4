#include "lease/ledger_record.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"

namespace interlock {

// Values are arrays in a fixed order: every launch writes and reads three records.

void to_json(Json& out, const Item& item) {
  out = Json::array({item.id, item.slots});
}
void from_json(const Json& in, Item& item) {
  item = {in.at(0), in.at(1).get<std::int32_t>()};
}

void to_json(Json& out, const Pool& pool) {
  out = Json::array({pool.items, pool.size, pool.naming});
}
void from_json(const Json& in, Pool& pool) {
  pool = {in.at(0), in.at(1), in.at(2)};
}

void to_json(Json& out, const Claim& claim) {
  out = Json::array(
      {claim.resource, claim.shared, claim.slots, claim.between_runs, claim.kept, claim.preferred});
}
void from_json(const Json& in, Claim& claim) {
  claim = {in.at(0), in.at(1), in.at(2), in.at(3), in.at(4), in.at(5)};
  if (std::ranges::any_of(claim.slots, [](auto slots) { return slots < 0 || slots > INT32_MAX; })) {
    throw Error("slots out of range");
  }
}

void to_json(Json& out, const Ticket& ticket) {
  out = Json::array({ticket.run, ticket.id, ticket.job, ticket.claims, ticket.firm, ticket.alone_by_default,
                     ticket.state, ticket.since, ticket.shares, ticket.deadline, ticket.guardian});
}
void from_json(const Json& in, Ticket& ticket) {
  ticket = {in.at(0),
            in.at(1),
            in.at(2),
            in.at(3),
            in.at(4),
            in.at(5),
            static_cast<TicketState>(in.at(6).get<int>()),
            in.at(7),
            in.at(8),
            in.at(9),
            in.at(10)};
}

void to_json(Json& out, const RunEntry& run) {
  out = Json::array({run.workspace, run.process, run.pools, run.needs, run.jobs_finished});
}
void from_json(const Json& in, RunEntry& run) {
  run = {in.at(0), in.at(1), in.at(2), in.at(3), in.at(4)};
}

namespace {

// Run ids and successors become file names.
bool is_plain_name(std::string_view name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

bool is_sound(const Board& board) {
  return std::ranges::all_of(board.runs, [](const auto& run) { return is_plain_name(run.first); }) &&
         std::ranges::all_of(board.tickets, [&](const Ticket& ticket) {
           return board.runs.contains(ticket.run) &&
                  (!ticket.is_lease() || ticket.shares.size() == ticket.claims.size());
         });
}

}  // namespace

std::string encode_record(const LedgerRecord& record) {
  Json line = Json::array({record.nonce, record.base});
  if (record.snapshot) {
    line.insert(line.end(), {"snapshot", record.epoch, record.snapshot->runs, record.snapshot->tickets});
  } else if (const auto& change = record.change) {
    line.insert(line.end(), {"change", change->kind, change->ticket});
    if (change->kind == Change::Kind::Join || !change->run.pools.empty() || !change->run.needs.empty()) {
      line.push_back(change->run);
    }
  } else {
    line.insert(line.end(), {"seal", record.successor});
  }
  return dump_json(line);
}

std::optional<LedgerRecord> decode_record(std::string_view line) try {
  const Json in = parse_json(line, "a ledger record");
  LedgerRecord record{in.at(0), in.at(1).get<std::optional<std::uint64_t>>()};
  bool sound = false;
  if (in.at(2) == "snapshot") {
    record.epoch = in.at(3);
    sound = is_sound(record.snapshot.emplace(Board{in.at(4), in.at(5)}));
  } else if (in.at(2) == "change") {
    record.change = {static_cast<Change::Kind>(in.at(3).get<int>()), in.at(4),
                     in.size() > 5 ? in[5].get<RunEntry>() : RunEntry()};
    sound = is_plain_name(record.change->ticket.run);
  } else if (in.at(2) == "seal") {
    record.successor = in.at(3);
    sound = is_plain_name(record.successor);
  }
  return sound ? std::optional(std::move(record)) : std::nullopt;
} catch (const Json::exception&) {
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace interlock
