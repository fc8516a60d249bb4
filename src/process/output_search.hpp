#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "process/lazy_dfa.hpp"

namespace interlock {

/// Searches a program's output for expressions as it arrives, and keeps none of it. The output is read as
/// CTest reads it: a NUL ends a line as a line feed does, carriage returns before either are dropped, and so
/// are lines that only set a label or details.
class OutputSearch {
 public:
  OutputSearch(const Strings& patterns, int most_groups, std::size_t cache_bytes = LazyDfa::kCacheBytes);

  /// After each line that is kept, `on_line`, if given, is told which patterns the lines so far hold.
  void read(std::string_view bytes, const std::function<void(const std::vector<bool>&)>& on_line = {});

  /// Puts an end to an unfinished last line, and says for each pattern whether it was found.
  std::vector<bool> finish();

 private:
  /// The line that has not ended yet. It is searched at once, and taken back if it is then dropped.
  struct Line {
    std::optional<LazyDfa::Position> start;
    std::optional<LazyDfa::Position> before_returns;  ///< If it ends in carriage returns so far
    std::string tag;                                  ///< From a '<' that may begin one
    bool opened_details = false;
    bool opened_label = false;
    bool dropped = false;
  };

  void note_tags(std::string_view piece);
  void read_piece(std::string_view piece, bool ends_line);
  bool end_line();

  std::optional<LazyDfa> dfa_;  ///< None without patterns
  Line line_;
};

}  // namespace interlock
