#include <poll.h>

#include <algorithm>

#include "platform/errors-posix.hpp"
#include "platform/poller.hpp"

namespace interlock {

void Poller::add(const Handle& handle, Interest interest) {
  if (handle) {
    watched_.push_back({handle.native(), interest});
  }
}

void Poller::wait(std::int64_t microseconds) {
  std::vector<pollfd> polled;
  polled.reserve(watched_.size());
  for (const auto& [native, interest] : watched_) {
    const int events =
        interest == Interest::Readable ? POLLIN : (interest == Interest::Writable ? POLLOUT : 0);
    polled.push_back({static_cast<int>(native), static_cast<short>(events), 0});
  }
  microseconds = std::max<std::int64_t>(microseconds, 0);
  const timespec timeout{microseconds / 1000000, microseconds % 1000000 * 1000};
  if (uninterrupted([&] { return ::ppoll(polled.data(), polled.size(), &timeout, nullptr); }) < 0) {
    throw_errno("cannot wait for events");
  }
  ready_.clear();
  for (const auto& entry : polled) {
    if (entry.revents != 0) {
      ready_.push_back(entry.fd);
    }
  }
}

bool Poller::ready(const Handle& handle) const {
  return std::ranges::find(ready_, handle.native()) != ready_.end();
}

}  // namespace interlock
