#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "platform/errors-posix.hpp"
#include "platform/files.hpp"

namespace interlock {

void replace_path(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::filesystem::rename(from, to);
}

void overwrite_file(const std::filesystem::path& path, std::string_view bytes) {
  const auto file = opened(::open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
                           "cannot open " + path.string());
  const auto count = ::pwrite(fd(file), bytes.data(), bytes.size(), 0);
  if (count != std::ssize(bytes)) {
    throw std::system_error(count < 0 ? errno : ENOSPC, std::generic_category(),
                            "cannot write " + path.string());
  }
}

void point_folder_link(const std::filesystem::path& link, const std::filesystem::path& name) {
  const auto draft =
      link.parent_path() / (".link-" + std::to_string(::getpid()) + "-" + std::to_string(hash_value(name)));
  std::filesystem::remove(draft);
  std::filesystem::create_directory_symlink(name, draft);
  replace_path(draft, link);
}

std::filesystem::path read_folder_link(const std::filesystem::path& link) {
  std::error_code not_a_link;
  return std::filesystem::read_symlink(link, not_a_link);
}

bool create_new_file(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0 && errno != EEXIST) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + path.string());
  }
  return descriptor >= 0 && ::close(descriptor) == 0;
}

std::filesystem::path real_path(const std::filesystem::path& path) {
  std::error_code unreadable;
  const auto real = std::filesystem::weakly_canonical(path, unreadable);
  return unreadable ? path : real;
}

bool has_symbolic_links() {
  return true;
}

}  // namespace interlock
