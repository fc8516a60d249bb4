#include "platform/sandbox.hpp"

// No sandbox can be made here, so its other members are never called.
namespace interlock {
namespace {

[[noreturn]] void deny_sandbox() {
  throw SandboxDenied("Windows has no namespaces", "");
}

}  // namespace

const std::vector<std::string>& temp_folders() {
  static const std::vector<std::string> kNone;
  return kNone;
}

Sandbox::Sandbox(const SandboxLayout& /*layout*/, Handle /*companion*/) {
  deny_sandbox();
}

std::vector<Numbered> Sandbox::copy_handles() const {
  deny_sandbox();
}

bool Sandbox::enter() const {
  deny_sandbox();
}

void Sandbox::take_in_this_process() const {
  deny_sandbox();
}

bool Sandbox::accepts_on_port(int /*port*/) const {
  deny_sandbox();
}

NetworkMisses Sandbox::network_misses() const {
  deny_sandbox();
}

bool Sandbox::holds_files() const {
  deny_sandbox();
}

}  // namespace interlock
