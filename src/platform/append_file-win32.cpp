#include <boost/crc.hpp>

#include "platform/files-win32.hpp"
#include "platform/lock_files.hpp"

// Windows may refuse to rename over a file that is open. So the named file is never written or kept open:
// it is the beginning, and appends go to a "rest" file, named after it, that nobody can delete while it is
// in use. Those who have the old rest open go on reading it, as on POSIX.
namespace interlock {
namespace {

constexpr std::wstring_view kRestStart = L".rest-";

struct Beginning {
  std::string content;
  std::wstring rest_name;
};

// An empty name if the file is gone, with the cause in GetLastError().
Beginning read_beginning(const std::filesystem::path& path) {
  const Handle file = open_file(path, GENERIC_READ, kShareAll, OPEN_EXISTING);
  if (!file) {
    return {};
  }
  Beginning beginning{read_rest(file, 0, path)};
  // A deleted file's number can be given to another.
  boost::crc_32_type sum;
  sum.process_bytes(beginning.content.data(), beginning.content.size());
  beginning.rest_name = std::wstring(kRestStart) + path.filename().native() +
                        widen("-" + identity_of(file) + "-" + std::to_string(sum.checksum()));
  return beginning;
}

}  // namespace

AppendFile::AppendFile(std::filesystem::path path) : path_(std::move(path)) {
  std::vector<std::filesystem::path> rests;
  do {
    auto beginning = read_beginning(path_);
    if (beginning.rest_name.empty() ||
        !(handle_ = open_file(path_.parent_path() / beginning.rest_name, GENERIC_READ | FILE_APPEND_DATA,
                              FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_ALWAYS))) {
      throw_last_error("cannot open", path_);
    }
    beginning_ = std::move(beginning.content);
    rests = files_starting(path_.parent_path(), std::wstring(kRestStart) + path_.filename().native() + L"-");
  } while (!still_named());
  // They were listed while ours was current, so none is newer. Those in use, like ours, refuse.
  for (const auto& rest : rests) {
    ::DeleteFileW(rest.c_str());
  }
}

void AppendFile::append(std::string_view bytes) const {
  append_whole(handle_, bytes, path_);
}

std::string AppendFile::read_from(std::int64_t offset) const {
  const auto size = static_cast<std::int64_t>(beginning_.size());
  return beginning_.substr(static_cast<std::size_t>(std::min(offset, size))) +
         read_rest(handle_, std::max<std::int64_t>(offset - size, 0), path_);
}

bool AppendFile::still_named() const {
  return read_beginning(path_).rest_name == path_of(handle_).filename();
}

}  // namespace interlock
