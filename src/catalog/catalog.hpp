#pragma once

#include <string>
#include <vector>

#include "evidence/catalog_facts.hpp"

namespace interlock {

/// The plan's programs and jobs, the targets that they run, and all that those are made of. It fits
/// CatalogSource. Without a usable File API reply it has no targets, and a limitation says so.
Catalog build_catalog(const RunPlan& plan);

/// The same, with every target of the build tree.
Catalog build_whole_catalog(const RunPlan& plan);

/// An interlock.catalog.v1 document.
std::string catalog_json(const Catalog& catalog);

/// Each node with its relations, safe for a terminal.
std::string catalog_text(const Catalog& catalog);

/// What must be built before a plan can run.
struct NeededTargets {
  bool known = false;           ///< False if the tree has no File API reply
  Strings names;                ///< Sorted, each once
  std::vector<Strings> by_job;  ///< In the plan's order
};

/// Works before anything is built. Throws Error if the reply is damaged.
NeededTargets needed_targets(const RunPlan& plan);

}  // namespace interlock
