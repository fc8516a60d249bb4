#include "supervise/readiness.hpp"

#include "platform/machine.hpp"

namespace interlock {
namespace {

constexpr Micros kPortInterval = 20 * kMillisecond;
constexpr Micros kCommandInterval = 100 * kMillisecond;
constexpr std::size_t kLongestLine = std::size_t{1} << 16;

}  // namespace

bool port_accepts_for(const Spawn& service, int port) {
  return service.sandbox ? service.sandbox->accepts_on_port(port) : loopback_port_accepts(port);
}

ReadinessWatch::ReadinessWatch(const ReadinessCheck& check, const Spawn& service)
    : port_(check.port),
      output_(check.output ? std::optional(Expression(*check.output)) : std::nullopt),
      command_{check.command, service.environment, service.directory, service.traits, {},
               true,          service.sandbox},
      next_probe_(check.output ? kNever : 0) {}

void ReadinessWatch::observe(std::string_view output) {
  while (output_ && !reached_ && !output.empty()) {
    const auto piece = output.substr(0, output.find('\n'));
    line_.erase(0, line_.size() - std::min(line_.size(), kLongestLine));
    line_ += piece;
    if (line_.ends_with('\r')) {
      line_.pop_back();
    }
    reached_ = output_->found_in(line_);
    if (piece.size() < output.size()) {
      reached_ = reached_ || output_->found_in(line_ + "\n");
      line_.clear();
    }
    output.remove_prefix(std::min(output.size(), piece.size() + 1));
  }
}

bool ReadinessWatch::reached(ProcessTree& tree) {
  if (const auto& status = tree.check_status(); command_running_ && status) {
    command_running_ = false;
    reached_ = status->code == 0 && status->signal == 0;
    next_probe_ = steady_now() + kCommandInterval;
  }
  if (!reached_ && steady_now() >= next_probe_) {
    if (port_ != 0) {
      reached_ = port_accepts_for(command_, port_);
      next_probe_ = steady_now() + kPortInterval;
    } else {
      tree.start_check(command_);
      command_running_ = true;
      next_probe_ = kNever;
    }
  }
  return reached_;
}

}  // namespace interlock
