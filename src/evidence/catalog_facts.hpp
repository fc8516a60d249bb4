#pragma once

#include <functional>
#include <string>
#include <vector>

#include "evidence/run_plan.hpp"

namespace interlock {

/// Empty members are left out of the evidence.
struct CatalogNode {
  std::string id;
  std::string kind;  ///< "program", "tool", "suite", "service", "test", "target" or "source"
  std::string name;
  std::string owner;
  std::string version;
  std::string description;
  std::string path;  ///< Sources: relative to the workspace
  std::string type;  ///< Targets: CMake's word, such as "EXECUTABLE"
};

struct CatalogEdge {
  std::string from;
  std::string to;
  std::string kind;      ///< "owns", "contains", "depends-on", "uses", "runs", "links" or "defined-in"
  std::string revision;  ///< For "defined-in": the commit
  int line = 0;
};

/// What is declared, as opposed to what ran.
struct Catalog {
  std::vector<CatalogNode> nodes;
  std::vector<CatalogEdge> edges;
  Strings limitations;
};

/// Asked once, as a run finishes. It may be empty.
using CatalogSource = std::function<Catalog(const RunPlan&)>;

}  // namespace interlock
