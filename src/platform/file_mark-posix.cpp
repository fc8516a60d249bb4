#include <fcntl.h>

#include "platform/errors-posix.hpp"
#include "platform/file_mark.hpp"

namespace interlock {
namespace {

// Far past the end of any file, because SMB enforces a lock on the bytes that it covers.
constexpr off_t kMarkedByte = off_t{1} << 60;

Handle open_for_marking(const std::filesystem::path& path) {
  return Handle(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

struct flock lock_on_marked_byte(short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = kMarkedByte, .l_len = 1};
}

}  // namespace

Handle mark_file(const std::filesystem::path& path) {
  Handle file = open_for_marking(path);
  auto mark = lock_on_marked_byte(F_RDLCK);
  return file && ::fcntl(fd(file), F_OFD_SETLK, &mark) == 0 ? std::move(file) : Handle();
}

std::optional<bool> is_file_marked(const std::filesystem::path& path) {
  const Handle file = open_for_marking(path);
  if (!file) {
    return errno == ENOENT ? std::optional(false) : std::nullopt;
  }
  auto probe = lock_on_marked_byte(F_WRLCK);
  if (::fcntl(fd(file), F_OFD_GETLK, &probe) != 0) {
    return std::nullopt;
  }
  return probe.l_type != F_UNLCK;
}

}  // namespace interlock
