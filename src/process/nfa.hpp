#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <vector>

#include "base/text.hpp"

namespace interlock {

struct ExpressionSyntax;

/// One nondeterministic automaton that searches for several expressions in CMake's dialect. Its states are
/// bits, and one that takes a byte leads to the next bit, so a step moves 64 states at a time.
class Nfa {
 public:
  using States = std::vector<std::uint64_t>;

  /// A pattern that does not compile is never found.
  Nfa(const Strings& patterns, int most_groups);

  /// Bytes of one class are alike to every pattern.
  const std::array<std::uint8_t, 256>& byte_classes() const { return byte_classes_; }
  std::size_t class_count() const { return takers_.size(); }

  /// Where a match of any pattern may begin: before the first byte, or after it.
  States first_states(bool at_start) const;
  /// Takes a byte and adds `fresh`. Returns whether a pattern has matched.
  bool step(States& states, std::size_t byte_class, const States& fresh) const;
  /// Passes every $, as if the text ended here.
  void end_text(States& states, bool at_start) const;

  /// The indexes of the patterns that have matched.
  std::vector<std::size_t> matches(const States& states) const;
  void remove_pattern(States& states, std::size_t pattern) const;

 private:
  struct Node {
    enum class Kind { Byte, Start, End, Fork, Jump, Match } kind;
    std::size_t target = 0;  ///< A Fork leads here and to the next node; a Jump only here
    std::bitset<256> bytes;
  };
  struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  std::size_t add(Node::Kind kind, std::size_t target = 0);
  void compile(const ExpressionSyntax& syntax);
  void compile_group(const ExpressionSyntax& group);
  void classify_bytes();
  States states_of(Node::Kind kind) const;
  void follow_empty_moves(States& states, bool at_start, bool at_end) const;

  std::vector<Node> nodes_;
  std::vector<Span> spans_;  ///< For each pattern. Its last node is the Match
  std::array<std::uint8_t, 256> byte_classes_{};
  std::vector<States> takers_;  ///< For each class, the states that take its bytes
  States matching_;
  States moving_;                             ///< Those that take no byte
  mutable std::vector<std::size_t> pending_;  ///< Kept so that a step allocates nothing
};

}  // namespace interlock
