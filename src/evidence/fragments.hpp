#pragma once

#include "evidence/delays.hpp"
#include "evidence/json_stream.hpp"
#include "evidence/run_record.hpp"

/// JSON values that several evidence files share.
namespace interlock {

Json scope_json(const std::string& run_id, const RunScope& scope);
Json claims_json(const std::vector<PlannedClaim>& claims);
Json holder_json(const Holder& holder);
Json neighbours_json(const Neighbours& neighbours);
Json wait_json(const RunRecord& run, const Wait& wait, Micros now);
Json held_back_json(const RunRecord& run, const std::vector<HeldBack>& held_back);
Json attempt_json(const RunRecord& run, const JobRecord& job, const Attempt& attempt, Micros now);
Json granted_json(const std::vector<GrantedItems>& granted);

/// Sets `part` if the run is merged.
void set_part(Json& entry, const RunRecord& run, std::size_t origin);

/// A part's entry in run.json, which its entry in the queue extends.
Json part_json(const RunRecord& run, std::size_t origin);

/// Writes what run.json and the queue both say of the run as a whole.
void write_run_members(JsonStream& out, const RunRecord& run, Micros now);

/// A job's entry in run.json, which its entry in the queue extends.
Json outcome_json(const RunRecord& run, std::size_t index, Micros now);

/// Writes `nodes` and `edges` into the open object.
void write_catalog_members(JsonStream& out, const Catalog& catalog);

/// Readers take ids, times and paths from files that anyone may have edited. These throw Error.
std::string checked_hex(const Json& value, std::size_t digits);
Micros checked_time(const Json& value);

}  // namespace interlock
