#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace interlock {

/// One attempt's output: its first and last 8 MiB, and a line that says how much lay between them.
/// The file is made with the first output, and the first 16 MiB reach it as they arrive. Every member throws
/// Error if it cannot write.
class LogFile {
 public:
  static constexpr std::size_t kKeptBytes = std::size_t{8} << 20;

  explicit LogFile(fs::path path);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  /// Makes the file now, unless it has been made.
  void open();
  void append(std::string_view bytes);
  void close();
  bool is_made() const { return is_made_; }

 private:
  void write(std::string_view bytes);
  void remember(std::string_view bytes, std::uint64_t offset);

  fs::path path_;
  std::ofstream stream_;
  bool is_made_ = false;
  std::uint64_t total_ = 0;
  std::vector<char> ring_;  ///< Byte n of the output is at n modulo kKeptBytes; empty for a short log
};

/// "logs/<job>-<name>.<attempt>.log": unique within a run and portable, whatever the name holds.
std::string log_name(std::size_t job, std::string_view name, std::size_t attempt);

/// That many bytes of a log from this offset on, or as many as can be read.
std::string read_log_part(const fs::path& path, std::uintmax_t offset, std::uintmax_t bytes);

/// All of a log from this offset on. Throws Error if it cannot be read.
std::string read_log_from(const fs::path& path, std::uintmax_t offset);

/// The last bytes of a log; empty if it cannot be read.
std::string log_tail(const fs::path& path, std::size_t bytes);

/// A log whole if it fits in `bytes`, else its head and tail around a line that counts the rest.
std::string log_excerpt(const fs::path& path, std::size_t bytes);

}  // namespace interlock
