#include "evidence/log_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.hpp"
#include "evidence/folder.hpp"

namespace interlock {
namespace {

[[noreturn]] void fail_on_log(const fs::path& path) {
  throw Error(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
}

std::uintmax_t log_size(const fs::path& path) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  return error ? 0 : size;
}

}  // namespace

LogFile::LogFile(fs::path path) : path_(std::move(path)) {}

void LogFile::open() {
  if (!is_made_) {
    // The folder is empty until a job prints, and a test may remove the build tree's empty folders.
    std::error_code ignored;
    fs::create_directory(path_.parent_path(), ignored);
    stream_.open(path_, std::ios::binary);
    if (!stream_) {
      fail_on_log(path_);
    }
    is_made_ = true;
  }
}

LogFile::~LogFile() {
  try {
    close();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever wants the error calls close()
  }
}

void LogFile::write(std::string_view bytes) {
  if (!stream_.write(bytes.data(), static_cast<std::streamsize>(bytes.size())).flush()) {
    fail_on_log(path_);
  }
}

void LogFile::remember(std::string_view bytes, std::uint64_t offset) {
  ring_.resize(kKeptBytes);
  while (!bytes.empty()) {
    const std::size_t place = offset % kKeptBytes;
    const auto copied = bytes.copy(ring_.data() + place, kKeptBytes - place);
    bytes.remove_prefix(copied);
    offset += copied;
  }
}

void LogFile::append(std::string_view bytes) {
  open();
  const auto before = total_;
  total_ += bytes.size();
  if (total_ > kKeptBytes) {
    remember(bytes, before);
  }
  if (before <= 2 * kKeptBytes) {
    write(bytes.substr(0, 2 * kKeptBytes - before));
    if (total_ > 2 * kKeptBytes) {
      write("\n[interlock: the output goes on; its last 8 MiB are written when the job ends]\n");
    }
  }
}

void LogFile::close() {
  if (!stream_.is_open()) {
    return;
  }
  if (total_ > 2 * kKeptBytes) {
    const auto notice = fmt::format(
        "\n[interlock: {} bytes dropped here; the first and last 8 MiB are kept]\n", total_ - 2 * kKeptBytes);
    const std::string_view ring(ring_.data(), ring_.size());
    stream_.seekp(kKeptBytes);
    write(notice);
    write(ring.substr(total_ % kKeptBytes));
    write(ring.substr(0, total_ % kKeptBytes));
    fs::resize_file(path_, 2 * kKeptBytes + notice.size());
  }
  stream_.close();
  if (!stream_) {
    fail_on_log(path_);
  }
}

std::string log_name(std::size_t job, std::string_view name, std::size_t attempt) {
  constexpr std::size_t kNameBytes = 80;
  std::string stem(name.substr(0, kNameBytes));
  for (char& letter : stem) {
    const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                       (letter >= '0' && letter <= '9') || letter == '-';
    letter = plain ? letter : '_';
  }
  return fmt::format("{}/{}-{}.{}.log", kLogFolder, job, stem, attempt);
}

std::string read_log_part(const fs::path& path, std::uintmax_t offset, std::uintmax_t bytes) {
  std::string part(bytes, '\0');
  if (bytes > 0) {
    std::ifstream stream(path, std::ios::binary);
    stream.seekg(static_cast<std::streamoff>(offset)).read(part.data(), static_cast<std::streamsize>(bytes));
    part.resize(static_cast<std::size_t>(stream.gcount()));
  }
  return part;
}

std::string read_log_from(const fs::path& path, std::uintmax_t offset) {
  if (!std::ifstream(path)) {
    fail_on_file("read", path);
  }
  const auto size = log_size(path);
  return read_log_part(path, offset, std::min(size - std::min(size, offset), kMaxFileBytes));
}

std::string log_tail(const fs::path& path, std::size_t bytes) {
  const auto size = log_size(path);
  const auto kept = std::min<std::uintmax_t>(size, bytes);
  return read_log_part(path, size - kept, kept);
}

std::string log_excerpt(const fs::path& path, std::size_t bytes) {
  const auto size = log_size(path);
  if (size <= bytes) {
    return read_log_part(path, 0, size);
  }
  const auto half = bytes / 2;
  return fmt::format("{}\n[{} bytes left out]\n{}", read_log_part(path, 0, half), size - 2 * half,
                     read_log_part(path, size - half, half));
}

}  // namespace interlock
