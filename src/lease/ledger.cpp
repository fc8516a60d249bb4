#include "lease/ledger.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "lease/ledger_record.hpp"
#include "platform/files.hpp"

namespace interlock {
namespace {

constexpr const char* kLedgerName = "ledger";

std::string snapshot_line(const Board& board, const std::string& epoch, std::uint64_t version) {
  return encode_record({.base = version, .snapshot = board, .epoch = epoch}) + "\n";
}

[[noreturn]] void fail_on_lost_ledger(const fs::path& folder) {
  throw Error(fmt::format("the lock folder {} was deleted or altered while this run was using it",
                          folder.parent_path().string()));
}

}  // namespace

Ledger::Ledger(fs::path folder) : folder_(std::move(folder)) {
  ensure_shared_file(folder_ / kLedgerName, snapshot_line({}, random_hex(16), 0));
  open_current();
  catch_up();
}

void Ledger::open_current() {
  file_.reset();
  file_.emplace(folder_ / kLedgerName);
  ++files_opened_;
  offset_ = 0;
  successor_.clear();
}

void Ledger::replay_line(std::string_view line) {
  auto record = line.empty() ? std::nullopt : decode_record(line);
  if (!record) {
    return;
  }
  if (record->snapshot) {
    if (!epoch_.empty() && record->epoch != epoch_) {
      fail_on_lost_ledger(folder_);
    }
    board_ = std::move(*record->snapshot);
    epoch_ = record->epoch;
    version_ = record->base.value_or(0);
    snapshot_bytes_ = line.size();
    return;
  }
  const bool counts = record->base.value_or(version_) == version_;
  if (record->nonce == awaited_) {
    fate_ = counts ? Fate::Counted : Fate::Void;
  }
  if (counts && record->change) {
    board_.apply(*record->change);
    ++version_;
  } else if (counts) {
    successor_ = record->successor;
  }
}

void Ledger::catch_up() {
  while (true) {
    const std::string fresh = file_->read_from(offset_);
    // A last line without its end is still being written.
    for (std::size_t start = 0, end = 0;
         successor_.empty() && (end = fresh.find('\n', start)) != std::string::npos; start = end + 1) {
      replay_line(std::string_view(fresh).substr(start, end - start));
      offset_ += static_cast<std::int64_t>(end + 1 - start);
    }
    if (successor_.empty()) {
      return;
    }
    // Whoever meets the seal finishes the move. The successor's name is unique, so it happens once.
    try {
      replace_path(folder_ / successor_, folder_ / kLedgerName);
    } catch (const std::system_error&) {
      if (file_->still_named()) {
        throw;
      }
    }
    open_current();
    if (fate_ == Fate::Unseen) {
      fate_ = Fate::Void;
    }
  }
}

bool Ledger::append(LedgerRecord record) {
  awaited_ = record.nonce = random_hex(16);
  fate_ = Fate::Unseen;
  // The first line end closes a record that its writer left torn.
  file_->append("\n" + encode_record(record) + "\n");
  catch_up();
  if (fate_ == Fate::Unseen) {
    fail_on_lost_ledger(folder_);
  }
  return fate_ == Fate::Counted;
}

void Ledger::commit(const Change& change) {
  while (!append({.change = change})) {
  }
}

bool Ledger::commit_if_unchanged(const Change& change) {
  return append({.base = version_, .change = change});
}

void Ledger::check_intact() {
  while (!file_->still_named()) {
    // The seal is written before the file is replaced, so a sound move has left one to follow.
    const auto opened_before = files_opened_;
    catch_up();
    if (files_opened_ == opened_before) {
      fail_on_lost_ledger(folder_);
    }
  }
}

void Ledger::compact_beyond(std::size_t bytes) {
  if (static_cast<std::size_t>(offset_) < bytes + 3 * snapshot_bytes_) {
    return;
  }
  const std::string successor = "next-" + random_hex(16);
  const auto version = version_;
  ensure_shared_file(folder_ / successor, snapshot_line(board_, epoch_, version));
  if (!append({.base = version, .successor = successor})) {
    fs::remove(folder_ / successor);
  }
}

}  // namespace interlock
