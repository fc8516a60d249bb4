#include "platform/group_anchor.hpp"

namespace interlock {

GroupAnchor::GroupAnchor(ProcessId /*member*/) {}

GroupAnchor::~GroupAnchor() = default;

bool joins_group_of(const Spawn& /*request*/, ProcessId /*member*/) {
  return false;
}

}  // namespace interlock
