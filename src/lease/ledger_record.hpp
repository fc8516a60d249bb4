#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lease/board.hpp"

namespace interlock {

/// One line of the ledger. It is a snapshot, a change or a seal.
struct LedgerRecord {
  std::string nonce;  ///< How a writer finds its own record
  /// If set, the record counts only when exactly this many have counted before it.
  std::optional<std::uint64_t> base;

  std::optional<Board> snapshot;  ///< Opens a file
  std::string epoch;              ///< With a snapshot: made when the ledger was, and never changed
  std::optional<Change> change;
  std::string successor;  ///< A seal: the file in which the ledger goes on
};

std::string encode_record(const LedgerRecord& record);

/// Gives none for a torn or foreign line, which every reader then skips alike.
std::optional<LedgerRecord> decode_record(std::string_view line);

}  // namespace interlock
