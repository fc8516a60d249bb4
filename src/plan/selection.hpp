#pragma once

#include <functional>

#include "plan/graph.hpp"

namespace interlock {

/// The roots with their prerequisites, fixture setups and cleanups, in the graph's order. Only jobs
/// that `allowed` accepts are added, and only those are followed further.
Indexes with_all_needed(const Graph& graph, const Indexes& roots,
                        const std::function<bool(std::size_t)>& allowed = {});

/// The jobs whose ID or name matches a glob, or that a matching suite adopts. Throws UsageError for a
/// glob that matches nothing or is given twice.
Indexes select_by_globs(const Graph& graph, const Strings& globs);

/// The one job with this ID or name. Throws UsageError if there is none, or several.
std::size_t job_named(const Graph& graph, const std::string& id_or_name);

}  // namespace interlock
