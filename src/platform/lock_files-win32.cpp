#include "platform/files-win32.hpp"
#include "platform/lock_files.hpp"
//
#include <sstream>

#include "platform/process-win32.hpp"
#include "platform/security-win32.hpp"

// What is made in a folder inherits its permissions, so nothing here sets any.
namespace interlock {
namespace {

using Path = std::filesystem::path;

constexpr std::wstring_view kMarkStart = L".interlock-mark-";

Handle open_folder(const Path& path) {
  return opened(::CreateFileW(path.c_str(), READ_CONTROL | FILE_READ_ATTRIBUTES, kShareAll, nullptr,
                              OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr),
                "cannot use", path);
}

// Whether the path exists. Anything there but the wanted kind of file is an error.
bool exists_as(const Path& path, DWORD kind) {
  const DWORD attributes = ::GetFileAttributesW(path.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) {
    return false;
  }
  if ((attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) != kind) {
    throw std::system_error(std::make_error_code(std::errc::operation_not_permitted),
                            path.string() + " is a link or another file that Interlock did not make");
  }
  return true;
}

// Global, so that it is one event in every logon session.
std::wstring wakeup_event_name(const Handle& file) {
  return L"Global\\interlock-wakeup-" + widen(identity_of(file)) + path_of(file).filename().native();
}

// A mark is an open file that nobody can delete, and that goes with its holder.
Handle create_mark(const Path& folder, std::int64_t number) {
  const auto path = folder / (std::wstring(kMarkStart) + widen(std::to_string(number) + "-" + unique_name()));
  Handle mark = owned(::CreateFileW(path.c_str(), GENERIC_READ | DELETE, FILE_SHARE_READ, nullptr, CREATE_NEW,
                                    FILE_ATTRIBUTE_HIDDEN | FILE_FLAG_DELETE_ON_CLOSE, nullptr));
  // A folder that we may not write cannot be marked.
  if (!mark && ::GetLastError() != ERROR_ACCESS_DENIED && ::GetLastError() != ERROR_PRIVILEGE_NOT_HELD) {
    throw_last_error("cannot lock", folder);
  }
  return mark;
}

std::vector<std::int64_t> other_marks(const Path& folder, const Handle& own, std::int64_t first,
                                      std::int64_t last) {
  const Path own_name = own ? path_of(own).filename() : Path();
  std::vector<std::int64_t> numbers;
  for (const auto& mark : files_starting(folder, kMarkStart)) {
    const std::int64_t number = std::wcstoll(mark.filename().c_str() + kMarkStart.size(), nullptr, 10);
    // A power cut leaves the file without a holder, and then it can be deleted.
    if (mark.filename() != own_name && first <= number && number <= last && !::DeleteFileW(mark.c_str()) &&
        ::GetLastError() == ERROR_SHARING_VIOLATION) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

}  // namespace

FolderFacts make_private_folder(const Path& path) {
  if (::GetFileAttributesW(path.c_str()) == INVALID_FILE_ATTRIBUTES &&
      !::CreateDirectoryW(path.c_str(), AccessList::user_only().attributes()) &&
      ::GetLastError() != ERROR_ALREADY_EXISTS) {
    throw_last_error("cannot create", path);
  }
  const Handle folder = open_folder(path);
  const DWORD attributes = ::GetFileAttributesW(path.c_str());
  if ((attributes & FILE_ATTRIBUTE_DIRECTORY) == 0) {
    throw std::system_error(std::make_error_code(std::errc::not_a_directory), "cannot use " + path.string());
  }
  // FAT has no permissions, and changes the number by which a file is known.
  DWORD features = 0;
  if (::GetVolumeInformationByHandleW(raw(folder), nullptr, 0, nullptr, nullptr, &features, nullptr, 0) &&
      (features & FILE_PERSISTENT_ACLS) == 0) {
    throw std::system_error(std::make_error_code(std::errc::not_supported), "it is not on NTFS or ReFS");
  }
  const Ownership ownership = ownership_of(folder);
  return {.is_link = (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0,
          .owned_by_user = ownership.by_user,
          .group_writable = ownership.others_write,
          .world_writable = ownership.everyone_writes,
          .on_network = path_of(folder).native().starts_with(LR"(\\?\UNC\)")};
}

std::string folder_identity(const Path& path) {
  return identity_of(open_folder(path));
}

void ensure_shared_folder(const Path& path) {
  if (!::CreateDirectoryW(path.c_str(), nullptr)) {
    const DWORD cause = ::GetLastError();
    if (!exists_as(path, FILE_ATTRIBUTE_DIRECTORY)) {
      ::SetLastError(cause);
      throw_last_error("cannot create", path);
    }
  }
}

void ensure_shared_file(const Path& path, std::string_view content) {
  if (exists_as(path, 0)) {
    return;
  }
  const auto draft = path.parent_path() / (".draft-" + unique_name());
  try {
    write_all(opened(::CreateFileW(draft.c_str(), GENERIC_WRITE, 0, nullptr, CREATE_NEW, 0, nullptr),
                     "cannot create", path),
              content, path);
    if (!despite_readers([&] { return ::MoveFileExW(draft.c_str(), path.c_str(), 0); })) {
      throw_last_error("cannot create", path);
    }
  } catch (const std::system_error& error) {
    ::DeleteFileW(draft.c_str());
    if (error.code().value() != ERROR_ALREADY_EXISTS) {
      throw;
    }
  }
}

// A wake-up pipe is a named event, and a file that lists its readers so that a writer can watch one.
WakeupReader::WakeupReader(const Path& path, bool create) {
  const Handle file =
      open_file(path, GENERIC_READ | FILE_APPEND_DATA, kShareAll, create ? CREATE_NEW : OPEN_EXISTING);
  if (!file) {
    throw_last_error(create ? "cannot create" : "cannot open", path);
  }
  const auto name = wakeup_event_name(file);
  auto access = AccessList::any_user_signals();
  handle_ = opened(::CreateEventExW(access.attributes(), name.c_str(), CREATE_EVENT_MANUAL_RESET,
                                    SYNCHRONIZE | EVENT_MODIFY_STATE),
                   "cannot open", path);
  append_whole(file, token_of(own_process()) + "\n", path);
}

void WakeupReader::drain() const {
  ::ResetEvent(raw(handle_));
}

WakeupWriter::WakeupWriter(const Path& path) {
  const Handle file = exists_as(path, 0) ? open_file(path, GENERIC_READ, kShareAll, OPEN_EXISTING) : Handle();
  if (file) {
    event_ = owned(::OpenEventW(EVENT_MODIFY_STATE, FALSE, wakeup_event_name(file).c_str()));
  }
  std::istringstream readers(event_ ? read_rest(file, 0, path) : "");
  // This process cannot see its own end, so any other reader comes first.
  const ProcessToken own = token_of(own_process());
  bool is_other = false;
  for (ProcessToken reader; !is_other && readers >> reader;) {
    if (Handle running = watch_process(reader)) {
      handle_ = std::move(running);
      is_other = reader != own;
    }
  }
}

void WakeupWriter::wake() const {
  ::SetEvent(raw(event_));
}

FolderMark::FolderMark(const Path& folder, std::int64_t number) : handle_(create_mark(folder, number)) {}

bool FolderMark::others_between(std::int64_t first, std::int64_t last) const {
  return handle_ && !other_marks(path_of(handle_).parent_path(), handle_, first, last).empty();
}

RisingMark::RisingMark(Path folder) : folder_(std::move(folder)) {}

void RisingMark::raise(std::int64_t number) {
  handle_ = create_mark(folder_, number);
}

// A mark that is replaced while the folder is listed could be missed once, so it is listed twice.
std::vector<std::int64_t> RisingMark::others_from(std::int64_t first) const {
  auto numbers = other_marks(folder_, handle_, first, INT64_MAX);
  const auto again = other_marks(folder_, handle_, first, INT64_MAX);
  numbers.insert(numbers.end(), again.begin(), again.end());
  return numbers;
}

}  // namespace interlock
