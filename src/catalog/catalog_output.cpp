#include <fmt/format.h>

#include <sstream>
#include <unordered_map>

#include "catalog/catalog.hpp"
#include "evidence/fragments.hpp"

namespace interlock {
namespace {

std::string node_heading(const CatalogNode& node) {
  Strings facts{lower_case(node.type), node.owner.empty() ? "" : "owner " + node.owner,
                node.version.empty() ? "" : "version " + node.version, node.description};
  std::erase(facts, "");
  return facts.empty() ? node.id : fmt::format("{} ({})", node.id, join(facts, "; "));
}

}  // namespace

std::string catalog_json(const Catalog& catalog) {
  std::ostringstream text;
  JsonStream out(text);
  out.member("schema", "interlock.catalog.v1");
  write_catalog_members(out, catalog);
  out.member("limitations", catalog.limitations);
  out.close();
  return std::move(text).str();
}

std::string catalog_text(const Catalog& catalog) {
  std::unordered_map<std::string_view, std::string> relations;
  for (const auto& edge : catalog.edges) {
    relations[edge.from] += fmt::format("  {:<10} {}{}\n", edge.kind, printable(edge.to),
                                        edge.line > 0 ? fmt::format(":{}", edge.line) : "");
  }
  std::string text;
  for (const auto& node : catalog.nodes) {
    // A source has no relations of its own, and is already listed under whatever holds it.
    if (node.kind != "source") {
      text += printable(node_heading(node)) + '\n' + relations[node.id];
    }
  }
  for (const auto& limitation : catalog.limitations) {
    text += "Note: " + printable(limitation) + '\n';
  }
  return text;
}

}  // namespace interlock
