#include "cli/ctest_output.hpp"

#include <algorithm>
#include <array>

#include "report/job_output.hpp"

namespace interlock {
namespace {

constexpr std::size_t kKeptOutput = 8000;

bool is_closing_line(std::string_view line) {
  // The last two come if a run fails its post-test command, to make ctest red.
  constexpr auto kBeginnings = std::to_array<std::string_view>(
      {"Errors while running CTest",
       "Output from these tests are in: ", "Use \"--rerun-failed --output-on-failure\"",
       "Problem running command: ", "Problem executing post-test command"});
  return std::ranges::any_of(kBeginnings, [&](std::string_view words) { return line.starts_with(words); });
}

// A flood leaves the rest for the next call, unless it is no more than a pipe holds.
std::string read_available(Handle& pipe) {
  constexpr std::size_t kLargestPipeContent = std::size_t{1} << 20;
  static std::array<char, std::size_t{1} << 16> block;
  std::string text;
  while (pipe && text.size() < kLargestPipeContent && wait_readable(pipe, 0)) {
    const auto bytes = read_some(pipe, block);
    text += bytes;
    if (bytes.empty()) {
      pipe = Handle();
    }
  }
  return text;
}

}  // namespace

void CtestOutput::connect(Spawn& ctest) {
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  std::erase_if(ctest.handles,
                [](const Numbered& passed) { return passed.number == 1 || passed.number == 2; });
  ctest.handles.push_back({1, std::move(output.writer)});
  ctest.handles.push_back({2, std::move(errors.writer)});
  output_ = std::move(output.reader);
  errors_ = std::move(errors.reader);
}

void CtestOutput::watch(Poller& poller) const {
  poller.add(output_);
  poller.add(errors_);
}

std::string CtestOutput::read(bool has_ended) {
  unshown_ += read_available(output_);
  partial_error_ += read_available(errors_);
  if (has_ended && !partial_error_.empty() && !partial_error_.ends_with('\n')) {
    partial_error_ += '\n';
  }
  std::string shown;
  std::size_t start = 0;
  for (auto end = partial_error_.find('\n'); end != std::string::npos;
       end = partial_error_.find('\n', start)) {
    const auto line = std::string_view(partial_error_).substr(start, end + 1 - start);
    (is_closing_line(line) ? unshown_ : shown) += line;
    start = end + 1;
  }
  partial_error_.erase(0, start);
  if (unshown_.size() > 2 * kKeptOutput) {
    const auto first_kept = unshown_.size() - kKeptOutput;
    unshown_.erase(0, std::max(first_kept, unshown_.find('\n', first_kept) + 1));
  }
  return readable_output(shown, false);
}

std::string CtestOutput::ending() const {
  const auto text = trim(readable_output(unshown_, false));
  return text.empty() ? "" : text + "\n";
}

}  // namespace interlock
