#include <array>
#include <sstream>

#include "platform/channel.hpp"
#include "platform/pipe-win32.hpp"
#include "platform/process-win32.hpp"
#include "platform/security-win32.hpp"

// The sender copies a message's handles into the receiver, and lists them in one more part.
namespace interlock {
namespace {

constexpr DWORD kFirstInstance = PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE;

// A caller sends it first, so that a listener's pipe is readable like any other.
constexpr std::string_view kGreeting = "!";

Handle call_both_ways(const std::string& address) {
  return call_pipe(address, GENERIC_READ | GENERIC_WRITE, FILE_FLAG_OVERLAPPED);
}

// None if the peer has ended.
std::optional<std::string> hand_over(const std::vector<Numbered>& handles, const Handle& peer) {
  std::string list;
  for (const auto& [number, handle] : handles) {
    HANDLE theirs = nullptr;
    if (!::DuplicateHandle(::GetCurrentProcess(), raw(handle), raw(peer), &theirs, 0, FALSE,
                           DUPLICATE_SAME_ACCESS)) {
      if (!peer || ::GetLastError() == ERROR_ACCESS_DENIED) {
        return std::nullopt;
      }
      throw_last_error("cannot pass on a handle");
    }
    list += std::to_string(number) + " " + std::to_string(reinterpret_cast<Handle::Native>(theirs)) + " ";
  }
  return list;
}

void take_over_handles(Message& message) {
  std::istringstream list(message.parts.at(message.parts.size() - 1));
  message.parts.pop_back();
  int number = 0;
  for (Handle::Native native = 0; list >> number >> native;) {
    message.handles.push_back({number, Handle(native)});
  }
}

}  // namespace

Handle pipe_peer(const Handle& pipe, decltype(&::GetNamedPipeServerProcessId) which) {
  ULONG id = 0;
  return which(raw(pipe), &id) ? open_process(id, PROCESS_DUP_HANDLE) : Handle();
}

std::pair<Channel, Channel> Channel::pair() {
  const auto name = std::string(kPipePrefix) + unique_name();
  Handle server = serve_pipe(name, kFirstInstance);
  Handle client = call_both_ways(name);
  if (!client) {
    throw_last_error("cannot make a pipe");
  }
  const auto self = [] { return open_process(::GetCurrentProcessId(), PROCESS_DUP_HANDLE); };
  return {Channel(std::move(server), self()), Channel(std::move(client), self())};
}

Channel Channel::connect(const std::string& address) {
  if (!address.starts_with(kPipePrefix)) {
    return {};
  }
  Handle pipe;
  while (!(pipe = call_both_ways(address))) {
    if (::GetLastError() != ERROR_PIPE_BUSY) {
      return {};
    }
    wait_for_free_pipe(address);
  }
  Handle peer = pipe_peer(pipe, ::GetNamedPipeServerProcessId);
  if (!peer || !ownership_of(pipe).by_user) {
    return {};
  }
  write_to_pipe(pipe, kGreeting);
  return Channel(std::move(pipe), std::move(peer));
}

void Channel::send(const Message& message) const {
  if (auto list = handle_ ? hand_over(message.handles, peer_) : std::nullopt) {
    Message listed{message.parts};
    listed.parts.push_back(std::move(*list));
    write_to_pipe(handle_, frame_of(listed));
  }
}

std::optional<Message> Channel::poll() {
  while (handle_) {
    if (auto message = take_buffered()) {
      take_over_handles(*message);
      return message;
    }
    if (!pipe_has_news(raw(handle_))) {
      break;
    }
    std::array<char, 16384> block;  // NOLINT(*-member-init): filled by the call below
    const auto bytes = read_some(handle_, block);
    if (bytes.empty()) {
      handle_ = Handle();
    }
    buffer_ += bytes;
  }
  return std::nullopt;
}

Listener::Listener() : address_(std::string(kPipePrefix) + unique_name()) {
  handle_ = serve_pipe(address_, kFirstInstance);
}

Channel Listener::accept() const {
  while (pipe_has_news(raw(handle_))) {
    Handle pipe = std::exchange(handle_, serve_pipe(address_, PIPE_ACCESS_DUPLEX));
    if (std::array<char, kGreeting.size()> greeting{}; !read_some(pipe, greeting).empty()) {
      Handle peer = pipe_peer(pipe, ::GetNamedPipeClientProcessId);
      return Channel(std::move(pipe), std::move(peer));
    }
  }
  return {};
}

}  // namespace interlock
