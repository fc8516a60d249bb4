#include "process/lazy_dfa.hpp"

namespace interlock {
namespace {

constexpr std::size_t kBytesOfMapEntry = 96;
// Caching a step costs about as much as taking this many.
constexpr std::size_t kStepsWorthCaching = 16;
// After a cache that did not pay, this many times as much text is read without one.
constexpr std::size_t kUncachedStretch = 16;

}  // namespace

std::size_t LazyDfa::StatesHash::operator()(const Nfa::States& states) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(states.data()), states.size() * sizeof(states[0])});
}

LazyDfa::LazyDfa(const Strings& patterns, int most_groups, std::size_t cache_bytes)
    : nfa_(patterns, most_groups),
      position_{nfa_.first_states(true), nfa_.first_states(false), std::vector<bool>(patterns.size())},
      most_rows_(cache_bytes / (nfa_.class_count() * sizeof(Row) +
                                position_.states.size() * sizeof(std::uint64_t) + kBytesOfMapEntry)) {
  retire_matches();
}

void LazyDfa::read(std::string_view text) {
  position_.at_start = position_.at_start && text.empty();
  while (!text.empty()) {
    text.remove_prefix(bytes_uncached_ > 0 ? read_uncached(text) : read_cached(text));
  }
}

// Reads up to and including the first byte whose step is not cached, and returns how many that is.
std::size_t LazyDfa::read_cached(std::string_view text) {
  if (row_ == kUnknown) {
    find_row();
  }
  const auto& classes = nfa_.byte_classes();
  const Row* const next_rows = next_rows_.data();
  Row row = row_;
  std::size_t count = 0;
  for (; count < text.size(); ++count) {
    const Row next = next_rows[row + classes[static_cast<unsigned char>(text[count])]];
    if (next == kUnknown) {
      break;
    }
    row = next;
  }
  bytes_cached_ += count;
  if (row != row_) {
    row_ = row;
    position_.states = *states_[row / nfa_.class_count()];
  }
  if (count == text.size()) {
    return count;
  }

  if (states_.size() >= most_rows_) {
    const std::size_t break_even = states_.size() * kStepsWorthCaching;
    bytes_uncached_ = bytes_cached_ < break_even ? break_even * kUncachedStretch : 0;
    clear_cache();
  }
  const std::size_t byte_class = classes[static_cast<unsigned char>(text[count])];
  step(byte_class);
  if (row_ != kUnknown) {
    find_row();
    next_rows_[row + byte_class] = row_;
  }
  return count + 1;
}

// For a pattern such as "a................b", which can have more states than any cache holds.
std::size_t LazyDfa::read_uncached(std::string_view text) {
  text = text.substr(0, bytes_uncached_);
  bytes_uncached_ -= text.size();
  for (const char byte : text) {
    step(nfa_.byte_classes()[static_cast<unsigned char>(byte)]);
  }
  return text.size();
}

void LazyDfa::step(std::size_t byte_class) {
  if (nfa_.step(position_.states, byte_class, position_.fresh)) {
    retire_matches();
  }
}

// A pattern that has been found leaves the search, which changes every step.
void LazyDfa::retire_matches() {
  for (const std::size_t pattern : nfa_.matches(position_.states)) {
    position_.found[pattern] = true;
    nfa_.remove_pattern(position_.states, pattern);
    nfa_.remove_pattern(position_.fresh, pattern);
  }
  clear_cache();
}

void LazyDfa::find_row() {
  const auto [known, is_new] = rows_.try_emplace(position_.states, static_cast<Row>(next_rows_.size()));
  if (is_new) {
    states_.push_back(&known->first);
    next_rows_.resize(next_rows_.size() + nfa_.class_count(), kUnknown);
  }
  row_ = known->second;
}

void LazyDfa::clear_cache() {
  rows_.clear();
  states_.clear();
  next_rows_.clear();
  row_ = kUnknown;
  bytes_cached_ = 0;
}

std::vector<bool> LazyDfa::found() const {
  std::vector<bool> found = position_.found;
  Nfa::States states = position_.states;
  nfa_.end_text(states, position_.at_start);
  for (const std::size_t pattern : nfa_.matches(states)) {
    found[pattern] = true;
  }
  return found;
}

void LazyDfa::rewind(Position earlier) {
  if (earlier.fresh != position_.fresh) {
    clear_cache();
  }
  position_ = std::move(earlier);
  row_ = kUnknown;
}

}  // namespace interlock
