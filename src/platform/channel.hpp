#pragma once

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "platform/handle.hpp"

namespace interlock {

/// Byte strings, and open descriptors that move to the receiver.
struct Message {
  std::vector<std::string> parts;
  std::vector<Numbered> handles;
};

/// Carries messages between two of Interlock's own processes, and tells each when the other has gone.
class Channel {
 public:
  Channel() = default;
  explicit Channel(Handle handle, Handle peer = {}) : handle_(std::move(handle)), peer_(std::move(peer)) {}

  static std::pair<Channel, Channel> pair();
  /// A closed channel if nobody listens at the address.
  static Channel connect(const std::string& address);

  /// Does nothing if the other side has gone.
  void send(const Message& message) const;

  /// The next whole message, without waiting. Call it until it gives none before waiting on handle().
  std::optional<Message> poll();
  /// Waits for a message. Gives none once the other side has gone.
  std::optional<Message> receive();

  /// The other side has gone and every message has been taken.
  bool closed() const { return !handle_; }
  const Handle& handle() const { return handle_; }

 private:
  static std::string frame_of(const Message& message);
  std::optional<Message> take_buffered();

  Handle handle_;
  Handle peer_;  ///< The other process, where descriptors cannot travel without it
  std::string buffer_;
  std::deque<Handle> arrived_;
};

/// Accepts channels from this user's processes, at an address that leaves nothing on disk.
class Listener {
 public:
  Listener();

  const std::string& address() const { return address_; }
  const Handle& handle() const { return handle_; }

  /// A waiting caller, or a closed channel if there is none.
  Channel accept() const;

 private:
  mutable Handle handle_;  ///< On Windows each caller takes it, and a new one listens
  std::string address_;
};

}  // namespace interlock
