#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "lease/board.hpp"
#include "platform/lock_files.hpp"

namespace interlock {

struct LedgerRecord;

/// The board, shared through a file that all runs append to and each replays. The order of appends is
/// the only synchronisation, so a process that is stopped or killed at any point holds nobody up.
///
/// The file may lose its tail or be overwritten. So a writer holds, in the kernel, a checksum of the records
/// up to its last grant, and nobody opens the ledger or is granted a lease unless every such mark fits the
/// records that it has read. Any call throws Error if it finds that records are lost.
class Ledger {
 public:
  explicit Ledger(fs::path folder);

  const Board& board() const { return board_; }
  const std::string& epoch() const { return epoch_; }
  /// Grows whenever pointers into the board may have become stale.
  std::uint64_t revision() const { return version_ + files_opened_; }

  /// Every process that can outlive this one while a lease is in use must keep a copy of this open.
  const Handle& mark() const { return mark_.handle(); }

  /// From now on, tells of each lease that ends. A reader that sleeps through two compactions misses the
  /// leases that both began and ended in the file between them.
  void observe(LeaseObserver observer) { observer_ = std::move(observer); }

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
  bool replay_line(std::string_view line);
  void replay_fresh_lines();
  void move_to(Board snapshot);
  void open_current();
  std::uint64_t snapshot_version() const { return version_ + 1 - checksums_.size(); }
  bool others_marks_fit();

  fs::path folder_;
  RisingMark mark_;
  std::optional<AppendFile> file_;
  std::uint64_t files_opened_ = 0;
  std::int64_t offset_ = 0;
  std::string last_read_;  ///< From the last whole record up to offset_
  std::size_t snapshot_bytes_ = 0;
  std::string successor_;

  Board board_;
  LeaseObserver observer_;
  std::string epoch_;
  std::uint64_t version_ = 0;
  /// Of the records up to each version, from the snapshot's to the current one.
  std::vector<std::uint64_t> checksums_{0};

  std::string awaited_;
  enum class Fate { Unseen, Void, Counted } fate_ = Fate::Unseen;
};

}  // namespace interlock
