#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"
#include "lease/board.hpp"
#include "platform/lock_files.hpp"

namespace interlock {

struct LedgerRecord;

/// The board, shared through a file that all runs append to and each replays. The order of appends is
/// the only synchronisation, so a process that is stopped or killed at any point holds nobody up.
class Ledger {
 public:
  explicit Ledger(fs::path folder);

  const Board& board() const { return board_; }
  const std::string& epoch() const { return epoch_; }
  /// Grows whenever pointers into the board may have become stale.
  std::uint64_t revision() const { return version_ + files_opened_; }

  /// Applies what others have appended.
  void catch_up();

  void commit(const Change& change);
  /// Commits only if the board is still as last read; either way it is then up to date.
  bool commit_if_unchanged(const Change& change);

  /// Throws if the file was deleted or replaced by anything but Interlock.
  void check_intact();

  /// Starts a new file from a snapshot if the old one has this many bytes of history.
  void compact_beyond(std::size_t bytes);

 private:
  bool append(LedgerRecord record);
  void replay_line(std::string_view line);
  void open_current();

  fs::path folder_;
  std::optional<AppendFile> file_;
  std::uint64_t files_opened_ = 0;
  std::int64_t offset_ = 0;
  std::size_t snapshot_bytes_ = 0;
  std::string successor_;

  Board board_;
  std::string epoch_;
  std::uint64_t version_ = 0;

  std::string awaited_;
  enum class Fate { Unseen, Void, Counted } fate_ = Fate::Unseen;
};

}  // namespace interlock
