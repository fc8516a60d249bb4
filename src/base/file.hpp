#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "platform/temp_store.hpp"

namespace interlock {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{256} << 20;

/// Throws Error with the reason that errno gives. `action` is a verb.
[[noreturn]] void fail_on_file(std::string_view action, const fs::path& path);

/// Without dots, doubled slashes or a final slash. Links are not resolved.
fs::path normal_folder(const fs::path& folder);

/// A regular file's bytes. Throws Error if it is unreadable or larger than `limit`.
std::string read_file(const fs::path& path, std::uintmax_t limit = kMaxFileBytes);

/// A file that readers see whole or not at all. Without commit() nothing changes.
class AtomicFile {
 public:
  explicit AtomicFile(fs::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  std::ostream& stream() { return stream_; }
  void commit();

 private:
  fs::path path_;
  fs::path draft_;
  std::ofstream stream_;
};

/// Replaces a file's content through an AtomicFile.
void write_file(const fs::path& path, std::string_view content);

/// A new folder that only this user can enter, removed with all it holds.
class ScratchFolder {
 public:
  /// In the temp folder, from which a later run clears it if this process is killed.
  ScratchFolder();
  explicit ScratchFolder(const fs::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const fs::path& path() const { return path_; }

 private:
  std::optional<TempStore> store_;
  fs::path path_;
};

}  // namespace interlock
