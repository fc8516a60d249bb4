#include "process/nfa.hpp"

#include <bit>
#include <map>

#include "process/expression_syntax.hpp"

namespace interlock {
namespace {

constexpr std::size_t kWordBits = 64;

std::uint64_t bit_of(std::size_t node) {
  return std::uint64_t{1} << (node % kWordBits);
}

bool has_state(const Nfa::States& states, std::size_t node) {
  return (states[node / kWordBits] & bit_of(node)) != 0;
}

void add_state(Nfa::States& states, std::size_t node) {
  states[node / kWordBits] |= bit_of(node);
}

}  // namespace

Nfa::Nfa(const Strings& patterns, int most_groups) {
  for (const auto& pattern : patterns) {
    const std::size_t begin = nodes_.size();
    if (const auto syntax = parse_expression(pattern, most_groups)) {
      compile(*syntax);
    } else {
      add(Node::Kind::Byte);  // It takes none
    }
    add(Node::Kind::Match);
    spans_.push_back({begin, nodes_.size()});
  }
  matching_ = states_of(Node::Kind::Match);
  moving_ = states_of(Node::Kind::Byte);
  for (auto& word : moving_) {
    word = ~word;
  }
  classify_bytes();
}

std::size_t Nfa::add(Node::Kind kind, std::size_t target) {
  nodes_.push_back({kind, target});
  return nodes_.size() - 1;
}

void Nfa::compile(const ExpressionSyntax& syntax) {  // NOLINT(misc-no-recursion)
  using Syntax = ExpressionSyntax::Kind;
  const std::size_t first = nodes_.size();
  switch (syntax.kind) {
    case Syntax::Byte:
      nodes_.push_back({Node::Kind::Byte, 0, syntax.bytes});
      break;
    case Syntax::Start:
      add(Node::Kind::Start);
      break;
    case Syntax::End:
      add(Node::Kind::End);
      break;
    case Syntax::Sequence:
      for (const auto& part : syntax.parts) {
        compile(part);
      }
      break;
    case Syntax::Group:
      compile_group(syntax);
      break;
    case Syntax::Plus:
      compile(syntax.parts[0]);
      add(Node::Kind::Fork, first);
      break;
    case Syntax::Star:
    case Syntax::Optional:
      add(Node::Kind::Fork);
      compile(syntax.parts[0]);
      if (syntax.kind == Syntax::Star) {
        add(Node::Kind::Fork, first + 1);
      }
      nodes_[first].target = nodes_.size();
      break;
  }
}

void Nfa::compile_group(const ExpressionSyntax& group) {  // NOLINT(misc-no-recursion)
  std::vector<std::size_t> exits;
  for (std::size_t at = 0; at + 1 < group.parts.size(); ++at) {
    const std::size_t fork = add(Node::Kind::Fork);
    compile(group.parts[at]);
    exits.push_back(add(Node::Kind::Jump));
    nodes_[fork].target = nodes_.size();
  }
  compile(group.parts.back());
  for (const std::size_t exit : exits) {
    nodes_[exit].target = nodes_.size();
  }
}

void Nfa::classify_bytes() {
  std::map<States, std::uint8_t> classes;
  States takers;
  for (std::size_t byte = 0; byte < byte_classes_.size(); ++byte) {
    takers.assign(matching_.size(), 0);
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      if (nodes_[node].bytes[byte]) {
        add_state(takers, node);
      }
    }
    const auto [known, is_new] = classes.try_emplace(takers, static_cast<std::uint8_t>(classes.size()));
    byte_classes_[byte] = known->second;
    if (is_new) {
      takers_.push_back(takers);
    }
  }
}

Nfa::States Nfa::states_of(Node::Kind kind) const {
  States states((nodes_.size() + kWordBits - 1) / kWordBits);
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    if (nodes_[node].kind == kind) {
      add_state(states, node);
    }
  }
  return states;
}

void Nfa::follow_empty_moves(States& states, bool at_start, bool at_end) const {
  for (std::size_t word = 0; word < states.size(); ++word) {
    for (auto bits = states[word] & moving_[word]; bits != 0; bits &= bits - 1) {
      pending_.push_back(word * kWordBits + static_cast<std::size_t>(std::countr_zero(bits)));
    }
  }
  const auto reach = [&](std::size_t node) {
    if (!has_state(states, node)) {
      add_state(states, node);
      pending_.push_back(node);
    }
  };
  while (!pending_.empty()) {
    const std::size_t node = pending_.back();
    pending_.pop_back();
    const auto kind = nodes_[node].kind;
    if (kind == Node::Kind::Fork || kind == Node::Kind::Jump) {
      reach(nodes_[node].target);
    }
    if (kind == Node::Kind::Fork || (kind == Node::Kind::Start && at_start) ||
        (kind == Node::Kind::End && at_end)) {
      reach(node + 1);
    }
  }
}

Nfa::States Nfa::first_states(bool at_start) const {
  States states(matching_.size());
  for (const Span& span : spans_) {
    add_state(states, span.begin);
  }
  follow_empty_moves(states, at_start, false);
  return states;
}

bool Nfa::step(States& states, std::size_t byte_class, const States& fresh) const {
  const States& takers = takers_[byte_class];
  std::uint64_t carry = 0;
  std::uint64_t moves = 0;
  for (std::size_t word = 0; word < states.size(); ++word) {
    const std::uint64_t taken = states[word] & takers[word];
    states[word] = (taken << 1) | carry;
    carry = taken >> (kWordBits - 1);
    moves |= states[word] & moving_[word];
  }
  if (moves != 0) {
    follow_empty_moves(states, false, false);
  }
  std::uint64_t matched = 0;
  for (std::size_t word = 0; word < states.size(); ++word) {
    states[word] |= fresh[word];
    matched |= states[word] & matching_[word];
  }
  return matched != 0;
}

void Nfa::end_text(States& states, bool at_start) const {
  follow_empty_moves(states, at_start, true);
}

std::vector<std::size_t> Nfa::matches(const States& states) const {
  std::vector<std::size_t> patterns;
  for (std::size_t pattern = 0; pattern < spans_.size(); ++pattern) {
    if (has_state(states, spans_[pattern].end - 1)) {
      patterns.push_back(pattern);
    }
  }
  return patterns;
}

void Nfa::remove_pattern(States& states, std::size_t pattern) const {
  for (std::size_t node = spans_[pattern].begin; node < spans_[pattern].end; ++node) {
    states[node / kWordBits] &= ~bit_of(node);
  }
}

}  // namespace interlock
