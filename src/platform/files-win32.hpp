#pragma once

#include "platform/system-win32.hpp"

namespace interlock {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Repeats a call for up to two seconds while a reader, a virus scanner or a deletion is in its way.
template <class Call>
bool despite_readers(const Call& call) {
  constexpr ULONGLONG kPatienceMilliseconds = 2000;
  for (const ULONGLONG until = ::GetTickCount64() + kPatienceMilliseconds; !call(); ::Sleep(2)) {
    const DWORD cause = ::GetLastError();
    if ((cause != ERROR_SHARING_VIOLATION && cause != ERROR_ACCESS_DENIED) || ::GetTickCount64() >= until) {
      return false;
    }
  }
  return true;
}

/// Opens a file, or a link itself. Empty if it fails, with the cause in GetLastError().
Handle open_file(const std::filesystem::path& path, DWORD access, DWORD sharing, DWORD disposition,
                 DWORD flags = 0);

/// All from the offset to the end. Throws if it cannot be read.
std::string read_rest(const Handle& file, std::int64_t offset, const std::filesystem::path& path);

/// Writes in one call, or throws.
void write_all(const Handle& file, std::string_view bytes, const std::filesystem::path& path);

/// Adds to the end of a file that was opened with GENERIC_READ and FILE_APPEND_DATA, in one piece.
void append_whole(const Handle& file, std::string_view bytes, const std::filesystem::path& path);

std::vector<std::filesystem::path> files_starting(const std::filesystem::path& folder,
                                                  std::wstring_view start);

/// Where an open file is, with links resolved and the prefix \\?\.
std::filesystem::path path_of(const Handle& file);

/// The same text for every handle of one file.
std::string identity_of(const Handle& file);

}  // namespace interlock
