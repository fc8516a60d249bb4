#pragma once

#include <cstdint>
#include <vector>

#include "platform/handle.hpp"

namespace interlock {

/// One wait for several handles. Build it, wait, then ask which are ready.
class Poller {
 public:
  enum class Interest {
    Readable,  ///< Data, a connection, a signal, an ended process or the end of a stream
    Writable,
    HangUp  ///< Only the other side going away
  };

  /// An empty handle is ignored.
  void add(const Handle& handle, Interest interest = Interest::Readable);

  /// Sleeps until a handle is ready or the time is up.
  void wait(std::int64_t microseconds);

  /// Whether the last wait found the handle ready. Ask before opening others: numbers are reused.
  bool ready(const Handle& handle) const;

 private:
  struct Watched {
    Handle::Native native;
    Interest interest;
  };
  std::vector<Watched> watched_;
  std::vector<Handle::Native> ready_;
};

/// Waits for one handle and says whether it is ready.
inline bool wait_readable(const Handle& handle, std::int64_t microseconds) {
  Poller poller;
  poller.add(handle);
  poller.wait(microseconds);
  return poller.ready(handle);
}

}  // namespace interlock
