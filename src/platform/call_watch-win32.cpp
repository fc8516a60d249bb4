#include <system_error>

#include "platform/call_watch.hpp"

namespace interlock {
namespace {

[[noreturn]] void refuse_to_watch() {
  throw std::system_error(std::make_error_code(std::errc::function_not_supported),
                          "only Linux lets Interlock watch a test");
}

}  // namespace

struct CallWatch::State {};

CallWatch::CallWatch(std::function<void(const Call&)> /*handler*/) {
  refuse_to_watch();
}

CallWatch::~CallWatch() = default;

ProcessId CallWatch::start(const Spawn& /*request*/) {
  refuse_to_watch();
}

void CallWatch::pause(const std::function<void()>& /*inspect*/) {
  refuse_to_watch();
}

const Handle& CallWatch::listener() const {
  refuse_to_watch();
}

void pass_calls_through(const Handle& /*listener*/) {
  refuse_to_watch();
}

PathFacts look_at(const std::string& /*path*/) {
  refuse_to_watch();
}

bool may_write(const std::string& /*path*/) {
  refuse_to_watch();
}

bool is_in_use(Call::Target /*target*/, const std::string& /*name*/) {
  refuse_to_watch();
}

}  // namespace interlock
