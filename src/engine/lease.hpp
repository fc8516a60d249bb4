#pragma once

#include <cassert>
#include <utility>

#include "lease/board.hpp"

namespace interlock {

/// The one owner of a ticket on the board, from its request on. It ends by moving into a Release action.
class Lease {
 public:
  Lease() = default;
  explicit Lease(TicketId ticket) : ticket_(ticket) {}
  Lease(Lease&& other) noexcept : ticket_(std::exchange(other.ticket_, 0)) {}
  Lease& operator=(Lease&& other) noexcept {
    assert(ticket_ == 0 && "a lease was overwritten instead of released");
    ticket_ = std::exchange(other.ticket_, 0);
    return *this;
  }
  ~Lease() = default;

  explicit operator bool() const { return ticket_ != 0; }
  TicketId ticket() const { return ticket_; }

 private:
  TicketId ticket_ = 0;
};

}  // namespace interlock
