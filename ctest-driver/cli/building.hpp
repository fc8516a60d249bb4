#pragma once

#include "cli/tree_choice.hpp"

namespace interlock {

/// Has CMake describe the tree's targets, by configuring it again, unless it already has.
void ensure_code_model(const BuildTree& tree, const std::string& configuration);

/// Builds the targets that the chosen jobs run, and no others. Throws Error if the build fails.
void build_for(const TreeChoice& choice, const BuildTree& tree);

}  // namespace interlock
