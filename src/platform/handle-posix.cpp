#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "platform/errors-posix.hpp"
#include "platform/handle.hpp"

namespace interlock {

Handle::~Handle() {
  if (native_ != -1) {
    ::close(static_cast<int>(native_));
  }
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw_errno("cannot make a pipe");
  }
  return {Handle(ends[0]), Handle(ends[1])};
}

std::string_view read_some(const Handle& from, std::span<char> buffer) {
  const auto count = uninterrupted([&] { return ::read(fd(from), buffer.data(), buffer.size()); });
  if (count < 0) {
    throw_errno("cannot read from a pipe");
  }
  return {buffer.data(), static_cast<std::size_t>(count)};
}

std::string_view read_at(const Handle& file, std::int64_t offset, std::span<char> buffer) {
  const auto count = uninterrupted([&] { return ::pread(fd(file), buffer.data(), buffer.size(), offset); });
  if (count < 0) {
    throw_errno("cannot read a file");
  }
  return {buffer.data(), static_cast<std::size_t>(count)};
}

std::size_t write_some(const Handle& to, std::string_view bytes) {
  const auto count = uninterrupted([&] { return ::write(fd(to), bytes.data(), bytes.size()); });
  if (count < 0) {
    return errno == EAGAIN ? 0 : bytes.size();
  }
  return static_cast<std::size_t>(count);
}

void stop_blocking(const Handle& handle) {
  ::fcntl(fd(handle), F_SETFL, ::fcntl(fd(handle), F_GETFL) | O_NONBLOCK);
}

Handle duplicate(const Handle& handle) {
  return opened(::fcntl(fd(handle), F_DUPFD_CLOEXEC, 3), "cannot copy a descriptor");
}

Handle standard_output() {
  return opened(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "cannot copy standard output");
}

std::vector<Numbered> inherited_handles() {
  DIR* listing = ::opendir("/proc/self/fd");
  if (listing == nullptr) {
    throw_errno("cannot list /proc/self/fd");
  }
  std::vector<Numbered> inherited;
  while (const dirent* entry = ::readdir(listing)) {
    const auto number = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    if (entry->d_name[0] != '.' && ::fcntl(number, F_GETFD) == 0) {
      inherited.push_back({number, Handle()});
    }
  }
  ::closedir(listing);
  for (auto& [number, handle] : inherited) {
    handle = opened(::fcntl(number, F_DUPFD_CLOEXEC, 3), "cannot copy a descriptor");
  }
  return inherited;
}

}  // namespace interlock
