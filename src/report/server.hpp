#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "report/served_runs.hpp"

namespace interlock {

/// Serves evidence folders, read-only, on 127.0.0.1 until the process ends. Port 0 takes any free one.
/// `listening` gets the report's URL once connections are accepted. The URL holds a new secret, and a
/// request without it learns nothing. Throws Error if it cannot listen.
void serve_evidence(ServedRuns runs, std::uint16_t port,
                    const std::function<void(const std::string&)>& listening);

}  // namespace interlock
