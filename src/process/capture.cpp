#include "process/capture.hpp"

#include <array>

#include "base/clock.hpp"
#include "platform/poller.hpp"

namespace interlock {

Captured capture(const Strings& command, const Strings& environment, const std::string& directory,
                 std::int64_t patience) {
  return capture({command, environment, directory, process_traits(), {}, true}, patience);
}

Captured capture(Spawn request, std::int64_t patience) {
  std::array<Pipe, 2> pipes{make_pipe(), make_pipe()};
  request.handles.push_back({1, std::move(pipes[0].writer)});
  request.handles.push_back({2, std::move(pipes[1].writer)});
  const ProcessId child = spawn(request);
  request.handles.clear();
  const Micros deadline = patience > 0 ? steady_now() + patience : kNever;
  std::array<std::string, 2> texts;
  std::vector<char> block(std::size_t{1} << 16);
  while (pipes[0].reader || pipes[1].reader) {
    if (steady_now() >= deadline) {
      kill_child(child);
      break;
    }
    Poller poller;
    poller.add(pipes[0].reader);
    poller.add(pipes[1].reader);
    poller.wait(deadline - steady_now());
    for (std::size_t stream = 0; stream < pipes.size(); ++stream) {
      if (Handle& reader = pipes.at(stream).reader; poller.ready(reader)) {
        const auto bytes = read_some(reader, block);
        texts.at(stream) += bytes;
        if (bytes.empty()) {
          reader = Handle();
        }
      }
    }
  }
  return {wait_for_child(child), std::move(texts[0]), std::move(texts[1])};
}

ExitStatus run_in_foreground(const Strings& command) {
  return wait_for_child(spawn({command, own_environment(), "", process_traits(), inherited_handles(), true}));
}

}  // namespace interlock
