#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "process/nfa.hpp"

namespace interlock {

/// Searches a text that arrives in pieces for several expressions at once. It caches the NFA's steps as the
/// text meets them, so most bytes cost one look-up however many patterns there are.
class LazyDfa {
 public:
  static constexpr std::size_t kCacheBytes = std::size_t{4} << 20;

  /// All that the text so far has left behind.
  struct Position {
    Nfa::States states;
    Nfa::States fresh;  ///< Added at every byte, to begin a match of the patterns not found yet
    std::vector<bool> found;
    bool at_start = true;
  };

  LazyDfa(const Strings& patterns, int most_groups, std::size_t cache_bytes = kCacheBytes);

  void read(std::string_view text);
  /// For each pattern, whether it is found if the text ends here.
  std::vector<bool> found() const;

  const Position& position() const { return position_; }
  /// Forgets the text that was read after an earlier position.
  void rewind(Position earlier);

 private:
  /// The index of a state's first entry in next_rows_.
  using Row = std::uint32_t;
  static constexpr Row kUnknown = UINT32_MAX;

  struct StatesHash {
    std::size_t operator()(const Nfa::States& states) const;
  };

  std::size_t read_cached(std::string_view text);
  std::size_t read_uncached(std::string_view text);
  void step(std::size_t byte_class);
  void retire_matches();
  void find_row();
  void clear_cache();

  Nfa nfa_;
  Position position_;

  std::unordered_map<Nfa::States, Row, StatesHash> rows_;
  std::vector<const Nfa::States*> states_;  ///< For each row
  std::vector<Row> next_rows_;              ///< For each row and class of bytes
  Row row_ = kUnknown;                      ///< Of position_
  std::size_t most_rows_;
  std::size_t bytes_cached_ = 0;    ///< Read since the cache was empty
  std::size_t bytes_uncached_ = 0;  ///< Still to be read without it
};

}  // namespace interlock
