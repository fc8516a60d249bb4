#pragma once

#include <cstdint>
#include <ostream>
#include <string>

#include "display/style.hpp"
#include "evidence/run_record.hpp"

namespace interlock {

/// Copies one attempt's log to a stream, as far as it has been written: as it is, or made readable.
class LogPrinter {
 public:
  /// With a style, the stream is a terminal.
  LogPrinter(std::ostream& out, fs::path log, std::optional<Style> style);

  /// Prints what is new. Throws Error if the log cannot be read.
  void print_more(const Attempt& attempt);
  /// The same, holding nothing back.
  void print_rest(const Attempt& attempt);
  bool ends_line() const { return ends_line_; }

 private:
  std::string read_more(const Attempt& attempt);
  void print(std::size_t bytes);

  std::ostream& out_;
  fs::path log_;
  std::optional<Style> style_;
  std::uintmax_t offset_ = 0;
  bool was_live_ = false;
  std::string unprinted_;
  bool ends_line_ = true;
};

}  // namespace interlock
