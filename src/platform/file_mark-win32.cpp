#include "platform/file_mark.hpp"
#include "platform/files-win32.hpp"

// The mark is a handle that may write. While one is open, nobody can open the file and forbid writers.
namespace interlock {

Handle mark_file(const std::filesystem::path& path) {
  return open_file(path, FILE_APPEND_DATA, kShareAll, OPEN_EXISTING);
}

std::optional<bool> is_file_marked(const std::filesystem::path& path) {
  const Handle file = owned(::CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                          nullptr, OPEN_EXISTING, 0, nullptr));
  const DWORD cause = ::GetLastError();
  if (file || cause == ERROR_FILE_NOT_FOUND || cause == ERROR_PATH_NOT_FOUND) {
    return false;
  }
  return cause == ERROR_SHARING_VIOLATION ? std::optional(true) : std::nullopt;
}

}  // namespace interlock
