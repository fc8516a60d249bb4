#include "cli/catalog.hpp"

#include <iostream>

#include "catalog/catalog.hpp"
#include "cli/building.hpp"
#include "cli/evidence_choice.hpp"

namespace interlock {
namespace {

struct CatalogOptions {
  TreeChoice choice;
  bool json = false;
};

int print_catalog(const CatalogOptions& options) {
  const BuildTree tree = open_build_tree(options.choice.test_dir);
  ensure_code_model(tree, options.choice.configuration);
  const PlannedRun everything(understand_recording(record_tests(tree, options.choice.configuration),
                                                   tree.start, "", false, ClaimsUse::None),
                              {.listing = true, .names_tests = true}, std::nullopt);
  const auto catalog = build_whole_catalog(describe_run(everything, ""));
  std::cout << (options.json ? catalog_json(catalog) : catalog_text(catalog));
  flush_standard_output();
  return 0;
}

}  // namespace

Verb catalog_verb() {
  auto options = std::make_shared<CatalogOptions>();
  return {"catalog", "List programs, jobs, targets and sources, and their relations",
          "Example:\n"
          "  interlock catalog --test-dir build --json\n"
          "A tree that has no File API reply yet is configured again to get one.",
          options->choice.tree_options({{"--json", &options->json, "", "Print the catalog as JSON"}}),
          [options] { return print_catalog(*options); }};
}

}  // namespace interlock
