#include "platform/files-win32.hpp"

#include <array>
#include <memory>

#include "platform/files.hpp"

namespace interlock {
namespace {

// An ordinary user can make no symbolic link, and the C++ library would delete through a junction.
// So a link is a file of one line, which begins with this.
constexpr std::string_view kLinkStart = "folder: ";
constexpr LONGLONG kLargestLink = 1 << 17;

}  // namespace

Handle open_file(const std::filesystem::path& path, DWORD access, DWORD sharing, DWORD disposition,
                 DWORD flags) {
  Handle file;
  despite_readers([&] {
    file = owned(::CreateFileW(path.c_str(), access, sharing, nullptr, disposition,
                               flags | FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
    return static_cast<bool>(file);
  });
  return file;
}

std::string read_rest(const Handle& file, std::int64_t offset, const std::filesystem::path& path) {
  std::string content;
  std::array<char, 16384> block;  // NOLINT(*-member-init): filled by the call below
  for (auto count = static_cast<DWORD>(block.size()); count == block.size(); offset += count) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32);
    count = 0;
    if (!::ReadFile(raw(file), block.data(), static_cast<DWORD>(block.size()), &count, &place) &&
        ::GetLastError() != ERROR_HANDLE_EOF) {
      throw_last_error("cannot read", path);
    }
    content.append(block.data(), count);
  }
  return content;
}

void write_all(const Handle& file, std::string_view bytes, const std::filesystem::path& path) {
  DWORD written = 0;
  if (!::WriteFile(raw(file), bytes.data(), static_cast<DWORD>(bytes.size()), &written, nullptr)) {
    throw_last_error("cannot write", path);
  }
  if (written != bytes.size()) {
    ::SetLastError(ERROR_DISK_FULL);
    throw_last_error("cannot write", path);
  }
}

// NTFS keeps each append whole, but Wine finds the end and writes in two steps. Hence a turn, which is a
// lock far from the data, and is given up on so that a suspended writer holds nobody up for good.
void append_whole(const Handle& file, std::string_view bytes, const std::filesystem::path& path) {
  constexpr DWORD kFarAway = DWORD{1} << 30U;
  constexpr ULONGLONG kPatienceMilliseconds = 2000;
  OVERLAPPED turn{};
  turn.OffsetHigh = kFarAway;
  for (const ULONGLONG until = ::GetTickCount64() + kPatienceMilliseconds;
       !::LockFileEx(raw(file), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &turn) &&
       ::GetTickCount64() < until;) {
    ::Sleep(1);
  }
  const auto end_turn = [](HANDLE locked) { ::UnlockFile(locked, 0, kFarAway, 1, 0); };
  const std::unique_ptr<void, decltype(end_turn)> ending(raw(file));
  write_all(file, bytes, path);
}

std::vector<std::filesystem::path> files_starting(const std::filesystem::path& folder,
                                                  std::wstring_view start) {
  std::vector<std::filesystem::path> files;
  WIN32_FIND_DATAW found{};
  HANDLE search = ::FindFirstFileW((folder / (std::wstring(start) + L"*")).c_str(), &found);
  if (search != INVALID_HANDLE_VALUE) {
    const std::unique_ptr<void, decltype(&::FindClose)> closing(search, &::FindClose);
    do {
      files.push_back(folder / found.cFileName);
    } while (::FindNextFileW(search, &found));
  }
  return files;
}

std::filesystem::path path_of(const Handle& file) {
  std::wstring path(kLongestPath, L'\0');
  path.resize(::GetFinalPathNameByHandleW(raw(file), path.data(), kLongestPath, 0));
  return path;
}

std::string identity_of(const Handle& file) {
  BY_HANDLE_FILE_INFORMATION facts{};
  if (!::GetFileInformationByHandle(raw(file), &facts)) {
    throw_last_error("cannot identify a file");
  }
  return std::to_string(facts.dwVolumeSerialNumber) + "." +
         std::to_string((std::uint64_t{facts.nFileIndexHigh} << 32U) | facts.nFileIndexLow);
}

void replace_path(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (!despite_readers([&] { return ::MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING); })) {
    throw_last_error("cannot replace", to);
  }
}

void overwrite_file(const std::filesystem::path& path, std::string_view bytes) {
  const Handle file = open_file(path, GENERIC_WRITE, kShareAll, OPEN_EXISTING);
  if (!file) {
    throw_last_error("cannot open", path);
  }
  write_all(file, bytes, path);
}

void point_folder_link(const std::filesystem::path& link, const std::filesystem::path& name) {
  const auto draft = link.parent_path() / (".link-" + unique_name());
  {
    const Handle file = open_file(draft, GENERIC_WRITE, 0, CREATE_NEW);
    if (!file) {
      throw_last_error("cannot create", link);
    }
    write_all(file, std::string(kLinkStart) + narrow(name.native()) + "\n", link);
  }
  replace_path(draft, link);
}

std::filesystem::path read_folder_link(const std::filesystem::path& link) {
  const Handle file = open_file(link, GENERIC_READ, kShareAll, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  FILE_STANDARD_INFO facts{};
  if (!::GetFileInformationByHandleEx(raw(file), FileStandardInfo, &facts, sizeof facts) || facts.Directory ||
      facts.EndOfFile.QuadPart > kLargestLink) {
    return {};
  }
  const auto line = read_rest(file, 0, link);
  return line.starts_with(kLinkStart) && line.ends_with('\n')
             ? widen(line.substr(kLinkStart.size(), line.size() - kLinkStart.size() - 1))
             : L"";
}

bool create_new_file(const std::filesystem::path& path) {
  const Handle file = open_file(path, GENERIC_WRITE, kShareAll, CREATE_NEW);
  if (!file && ::GetLastError() != ERROR_FILE_EXISTS) {
    throw_last_error("cannot create", path);
  }
  return static_cast<bool>(file);
}

// The C++ library resolves none of these.
std::filesystem::path real_path(const std::filesystem::path& path) {
  const Handle file = owned(
      ::CreateFileW(path.c_str(), 0, kShareAll, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  if (!file) {
    return path.has_relative_path() ? (real_path(path.parent_path()) / path.filename()).lexically_normal()
                                    : path;
  }
  // It is "\\?\C:\...", unless it is on a network drive, whose letter is then kept.
  const std::wstring real = path_of(file).native();
  return real.find(L':') == 5 ? std::filesystem::path(real.substr(4)) : path.lexically_normal();
}

bool has_symbolic_links() {
  return false;
}

}  // namespace interlock
