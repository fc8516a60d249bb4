#pragma once

#include "cli/tree_choice.hpp"

namespace interlock {

/// Has CMake describe the tree's targets, by configuring it again, unless it already has. Returns
/// whether it did.
bool ensure_code_model(const BuildTree& tree, const std::string& configuration);

/// Opens a build tree, after its build tool has generated it again if CMake's inputs had changed. Throws
/// Error if that fails.
BuildTree open_regenerated_tree(const fs::path& folder);

/// Builds the targets that the chosen jobs run. Others are built only if the choice depends on the tests that
/// they discover. `recording` is the choice's. Throws Error if the build fails.
void build_for(TreeChoice choice, const BuildTree& tree, Recording recording);

}  // namespace interlock
