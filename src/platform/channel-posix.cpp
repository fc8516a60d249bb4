#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "platform/channel.hpp"
#include "platform/errors-posix.hpp"

namespace interlock {
namespace {

constexpr std::size_t kMostHandles = 253;  // SCM_MAX_FD

struct alignas(cmsghdr) ControlSpace {
  std::array<char, CMSG_SPACE(kMostHandles * sizeof(int))> bytes;
};

void attach_handles(msghdr& header, ControlSpace& space, const std::vector<Numbered>& handles) {
  if (handles.size() > kMostHandles) {
    throw std::system_error(EMFILE, std::generic_category(), "cannot pass on more than 253 descriptors");
  }
  header.msg_control = space.bytes.data();
  header.msg_controllen = CMSG_SPACE(handles.size() * sizeof(int));
  cmsghdr* control = CMSG_FIRSTHDR(&header);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(handles.size() * sizeof(int));
  for (std::size_t at = 0; at < handles.size(); ++at) {
    const int descriptor = fd(handles[at].handle);
    std::memcpy(CMSG_DATA(control) + at * sizeof(int), &descriptor, sizeof(int));
  }
}

void detach_handles(msghdr& header, std::deque<Handle>& into) {
  if (cmsghdr* control = CMSG_FIRSTHDR(&header)) {
    for (std::size_t at = 0; CMSG_LEN(at) < control->cmsg_len; at += sizeof(int)) {
      int descriptor = -1;
      std::memcpy(&descriptor, CMSG_DATA(control) + at, sizeof(int));
      into.emplace_back(descriptor);
    }
  }
  if ((header.msg_flags & MSG_CTRUNC) != 0) {
    throw std::system_error(EMFILE, std::generic_category(), "cannot take over a job's descriptors");
  }
}

sockaddr_un abstract_address(const std::string& name) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return address;
}

bool peer_is_this_user(const Handle& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(fd(socket), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == ::geteuid();
}

}  // namespace

std::pair<Channel, Channel> Channel::pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot make a socket pair");
  }
  return {Channel(Handle(ends[0])), Channel(Handle(ends[1]))};
}

Channel Channel::connect(const std::string& address) {
  auto socket = opened(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket");
  const auto target = abstract_address(address);
  const auto* generic = reinterpret_cast<const sockaddr*>(&target);
  const bool connected = uninterrupted([&] { return ::connect(fd(socket), generic, sizeof target); }) == 0;
  return connected && peer_is_this_user(socket) ? Channel(std::move(socket)) : Channel();
}

void Channel::send(const Message& message) const {
  std::string frame = frame_of(message);
  for (std::size_t sent = 0; handle_ && sent < frame.size();) {
    iovec rest{frame.data() + sent, frame.size() - sent};
    msghdr header{.msg_iov = &rest, .msg_iovlen = 1};
    ControlSpace space{};
    if (sent == 0 && !message.handles.empty()) {
      attach_handles(header, space, message.handles);
    }
    const auto count = uninterrupted([&] { return ::sendmsg(fd(handle_), &header, MSG_NOSIGNAL); });
    if (count < 0 && (errno == EPIPE || errno == ECONNRESET)) {
      return;
    }
    if (count < 0) {
      throw_errno("cannot send a message");
    }
    sent += static_cast<std::size_t>(count);
  }
}

std::optional<Message> Channel::poll() {
  while (handle_) {
    if (auto message = take_buffered()) {
      return message;
    }
    std::array<char, 16384> block;  // NOLINT(*-member-init): filled by the call below
    iovec into{block.data(), block.size()};
    ControlSpace space{};
    msghdr header{.msg_iov = &into, .msg_iovlen = 1, .msg_control = &space, .msg_controllen = sizeof space};
    const auto count =
        uninterrupted([&] { return ::recvmsg(fd(handle_), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC); });
    if (count < 0 && errno == EAGAIN) {
      break;
    }
    if (count <= 0) {
      handle_ = Handle();
      break;
    }
    detach_handles(header, arrived_);
    buffer_.append(block.data(), static_cast<std::size_t>(count));
  }
  return std::nullopt;
}

Listener::Listener()
    : handle_(
          opened(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "cannot make a socket")) {
  std::uint64_t random = 0;
  if (::getrandom(&random, sizeof random, 0) < 0) {
    throw_errno("cannot name a socket");
  }
  address_ = "interlock-" + std::to_string(random);
  const auto own = abstract_address(address_);
  if (::bind(fd(handle_), reinterpret_cast<const sockaddr*>(&own), sizeof own) != 0 ||
      ::listen(fd(handle_), SOMAXCONN) != 0) {
    throw_errno("cannot listen on a local socket");
  }
}

Channel Listener::accept() const {
  while (true) {
    const int caller = uninterrupted([&] { return ::accept4(fd(handle_), nullptr, nullptr, SOCK_CLOEXEC); });
    if (caller < 0 && errno == EAGAIN) {
      return {};
    }
    auto socket = opened(caller, "cannot accept a job");
    if (peer_is_this_user(socket)) {
      return Channel(std::move(socket));
    }
  }
}

}  // namespace interlock
