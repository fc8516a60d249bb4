#include "process/output_search.hpp"

#include <algorithm>

namespace interlock {

OutputSearch::OutputSearch(const Strings& patterns, int most_groups, std::size_t cache_bytes) {
  if (!patterns.empty()) {
    dfa_.emplace(patterns, most_groups, cache_bytes);
  }
}

void OutputSearch::read(std::string_view bytes,
                        const std::function<void(const std::vector<bool>&)>& on_line) {
  while (dfa_ && !bytes.empty()) {
    const auto end = std::ranges::find_if(bytes, [](char byte) { return byte == '\n' || byte == '\0'; });
    const bool ends_line = end != bytes.end();
    const std::string_view piece(bytes.begin(), end);
    bytes.remove_prefix(piece.size() + (ends_line ? 1 : 0));
    note_tags(piece);
    if (!line_.dropped) {
      read_piece(piece, ends_line);
    }
    if (ends_line && end_line() && on_line) {
      on_line(dfa_->found());
    }
  }
}

std::vector<bool> OutputSearch::finish() {
  if (!dfa_) {
    return {};
  }
  if (line_.start || line_.dropped) {
    // CTest keeps the carriage returns of a line that the program did not end.
    line_.before_returns.reset();
    end_line();
  }
  return dfa_->found();
}

void OutputSearch::note_tags(std::string_view piece) {
  constexpr std::string_view kLongestTag = "</CTestDetails>";
  std::string& tag = line_.tag;
  for (auto at = tag.empty() ? piece.find('<') : 0; at < piece.size();
       at = tag.empty() ? piece.find('<', at + 1) : at + 1) {
    if (piece[at] == '<') {
      tag.clear();
    }
    tag += piece[at];
    if (piece[at] == '>' || tag.size() == kLongestTag.size()) {
      const std::string_view whole = tag;
      line_.opened_details = line_.opened_details || whole == "<CTestDetails>";
      line_.opened_label = line_.opened_label || whole == "<CTestLabel>";
      line_.dropped = line_.dropped || (line_.opened_details && whole == "</CTestDetails>") ||
                      (line_.opened_label && whole == "</CTestLabel>");
      tag.clear();
    }
  }
}

void OutputSearch::read_piece(std::string_view piece, bool ends_line) {
  if (!ends_line && !line_.start) {
    line_.start = dfa_->position();
  }
  const auto before_returns = piece.substr(0, piece.find_last_not_of('\r') + 1);
  if (!before_returns.empty()) {
    line_.before_returns.reset();
    dfa_->read(before_returns);
  }
  if (!ends_line && before_returns.size() < piece.size()) {
    if (!line_.before_returns) {
      line_.before_returns = dfa_->position();
    }
    dfa_->read(piece.substr(before_returns.size()));
  }
}

// Returns whether the line is kept.
bool OutputSearch::end_line() {
  const bool kept = !line_.dropped;
  if (auto& earlier = kept ? line_.before_returns : line_.start) {
    dfa_->rewind(std::move(*earlier));
  }
  if (kept) {
    dfa_->read("\n");
  }
  line_ = {};
  return kept;
}

}  // namespace interlock
