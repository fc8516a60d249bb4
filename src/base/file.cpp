#include "base/file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "platform/files.hpp"

namespace interlock {

void fail_on_file(std::string_view action, const fs::path& path) {
  throw Error(fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(errno)));
}

fs::path normal_folder(const fs::path& folder) {
  return (folder / "").lexically_normal().parent_path();
}

std::string read_file(const fs::path& path, std::uintmax_t limit) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  if (error) {
    throw Error(fmt::format("cannot read {}: {}", path.string(), error.message()));
  }
  std::ifstream stream(path, std::ios::binary | std::ios::ate);
  if (!stream) {
    fail_on_file("read", path);
  }
  // The path may have been replaced since it was measured; the open file's size is the one that counts.
  const auto opened = static_cast<std::uintmax_t>(stream.tellg());
  if (size > limit || opened > limit) {
    throw Error(fmt::format("{} is larger than the limit of {} MiB", path.string(), limit >> 20));
  }
  std::string content(opened, '\0');
  if (!stream.seekg(0).read(content.data(), static_cast<std::streamsize>(opened))) {
    fail_on_file("read", path);
  }
  return content;
}

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)),
      draft_(path_.parent_path() / fmt::format(".{}.tmp", random_hex(16))),
      stream_(draft_, std::ios::binary) {
  if (!stream_) {
    fail_on_file("write", path_);
  }
}

AtomicFile::~AtomicFile() {
  if (!draft_.empty()) {
    stream_.close();
    std::error_code ignored;
    fs::remove(draft_, ignored);
  }
}

void AtomicFile::commit() {
  stream_.close();
  if (!stream_) {
    fail_on_file("write", path_);
  }
  replace_path(draft_, path_);
  draft_.clear();
}

void write_file(const fs::path& path, std::string_view content) {
  AtomicFile file(path);
  file.stream() << content;
  file.commit();
}

ScratchFolder::ScratchFolder() : store_(std::in_place), path_(store_->path()) {}

ScratchFolder::ScratchFolder(const fs::path& parent) : path_(parent / (".interlock-" + random_hex(16))) {
  fs::create_directories(path_);
  fs::permissions(path_, fs::perms::owner_all);
}

ScratchFolder::~ScratchFolder() {
  if (std::error_code ignored; !store_) {
    fs::remove_all(path_, ignored);
  }
}

}  // namespace interlock
