#pragma once

#include <vector>

#include "plan/plan.hpp"

namespace interlock {

/// Adds the order that keeps other steps clear of one step's lifetime, and never adds a cycle.
class AddedOrder {
 public:
  /// With `drops_implied`, it leaves out edges that follow from others. That is right only if the test runner
  /// is sure to have every step.
  AddedOrder(Plan& plan, bool drops_implied);

  /// Says which service or hold the next calls are about. This takes one walk of the plan.
  void turn_to(std::size_t holder);
  /// Puts the step, with its lifetime if it is a service, before the holder, or else after the holder's
  /// lifetime. Returns false if neither can be.
  bool keep_apart(std::size_t other);
  /// Adds the edges to the plan's steps.
  void commit();

 private:
  enum class Direction { Earlier, Later };

  const Indexes& lifetime_of(std::size_t step);
  void mark(Direction direction, Indexes frontier, std::vector<bool>& marks) const;
  void leave_holder();

  Plan& plan_;
  const bool drops_implied_;
  std::vector<Indexes> earlier_;  ///< By node, as the plan had them
  std::vector<Indexes> later_;
  std::vector<Indexes> added_earlier_;
  std::vector<Indexes> added_later_;
  std::vector<Indexes> lifetimes_;
  std::optional<std::size_t> holder_;
  std::vector<bool> follows_holder_;     ///< The holder too
  std::vector<bool> precedes_lifetime_;  ///< The lifetime's own steps too
};

}  // namespace interlock
