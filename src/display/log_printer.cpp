#include "display/log_printer.hpp"

#include <algorithm>

#include "evidence/log_file.hpp"
#include "report/job_output.hpp"

namespace interlock {

LogPrinter::LogPrinter(std::ostream& out, fs::path log, std::optional<Style> style)
    : out_(out), log_(std::move(log)), style_(style) {}

std::string LogPrinter::read_more(const Attempt& attempt) {
  // As it ends, a log that has outgrown its limit gets its tail in place of its second half.
  if (std::exchange(was_live_, !attempt.end) && attempt.end &&
      attempt.end->output_bytes > static_cast<std::int64_t>(2 * LogFile::kKeptBytes)) {
    offset_ = std::min<std::uintmax_t>(offset_, LogFile::kKeptBytes);
  }
  // The log is made with the first output.
  if (attempt.end ? attempt.end->silent : !fs::exists(log_)) {
    return {};
  }
  std::string more = read_log_from(log_, offset_);
  offset_ += more.size();
  return more;
}

void LogPrinter::print(std::size_t bytes) {
  if (bytes > 0) {
    const auto piece = std::string_view(unprinted_).substr(0, bytes);
    const auto text = style_ ? readable_output(piece, style_->has_colors) : std::string(piece);
    ends_line_ = text.empty() ? ends_line_ : text.ends_with('\n');
    out_ << text;
    unprinted_.erase(0, bytes);
  }
}

// Half a character or escape cannot be made readable, so a line waits for its end while more keeps coming.
void LogPrinter::print_more(const Attempt& attempt) {
  const std::string more = read_more(attempt);
  unprinted_ += more;
  print(style_ && !more.empty() ? unprinted_.rfind('\n') + 1 : unprinted_.size());
}

void LogPrinter::print_rest(const Attempt& attempt) {
  unprinted_ += read_more(attempt);
  print(unprinted_.size());
}

}  // namespace interlock
