#pragma once

#include <string>

#include "history/history.hpp"

/// What `interlock history` prints.
namespace interlock {

/// The ID of the job with this ID or name. Throws UsageError unless there is exactly one.
std::string find_past_job(const History& history, const std::string& project, const std::string& id_or_name);

std::string rankings_text(const History& history, const std::string& project, Micros now);
std::string rankings_json(const History& history, const std::string& project);

std::string past_job_text(const History& history, const std::string& id, Micros now);
std::string past_job_json(const History& history, const std::string& project, const std::string& id);

}  // namespace interlock
