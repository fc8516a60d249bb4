#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "display/style.hpp"
#include "platform/poller.hpp"
#include "platform/terminal.hpp"

namespace interlock {

/// Lines that stay and, on a terminal, a status beneath them that is drawn again and again. Text is queued,
/// so that a reader who has stopped cannot hold up the run.
///
/// The cursor rests on an empty line above the status. Erasing from there down is right however the terminal
/// has been resized, and a typed ^C lands on that line.
class Screen {
 public:
  enum class Stream { Output, Errors };

  explicit Screen(Stream main);

  const Style& style() const { return style_; }
  /// None if no status can be drawn now.
  std::optional<TerminalSize> size() const;

  /// Whole lines. The status goes until it is next shown.
  void print(std::string_view text) { print(text, main_); }
  void print(std::string_view text, Stream stream);
  void show_status(const Strings& lines);

  void watch(Poller& poller) const;
  /// Acts on Ctrl-Z, and writes what can be written at once.
  void service(const Poller& poller);
  /// Takes the status away, and waits until all is written, `interrupt` is readable or the time has come.
  void drain(const Handle& interrupt, Micros until = kNever);

 private:
  struct Piece {
    Stream stream;
    std::string text;
  };

  const Handle& handle_of(Stream stream) const { return handles_.at(static_cast<std::size_t>(stream)); }
  void enqueue(std::string_view text, Stream stream);
  void erase_status();
  void flush();

  const Stream main_;
  std::array<Handle, 2> handles_;
  Style style_;
  std::optional<SuspendRequests> suspend_;  ///< Set on a terminal
  std::deque<Piece> queue_;
  std::size_t written_ = 0;  ///< Of the first piece
  bool is_stalled_ = false;
  Strings status_;  ///< As it is on the screen once the queue is written
};

}  // namespace interlock
