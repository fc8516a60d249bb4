#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "plan/isolation.hpp"
#include "platform/sandbox.hpp"
#include "platform/temp_store.hpp"

namespace interlock {

/// A run's sandboxes, by number. They go when this does, at the latest.
class SandboxPool {
 public:
  /// It first clears away what killed runs have left.
  SandboxPool();
  SandboxPool(const SandboxPool&) = delete;
  SandboxPool& operator=(const SandboxPool&) = delete;
  ~SandboxPool();

  /// Null if it has not been made.
  std::shared_ptr<const Sandbox> find(std::uint64_t number) const;
  /// Only the paths of `layout` count. Throws std::runtime_error.
  std::shared_ptr<const Sandbox> make(std::uint64_t number, Isolation kinds, SandboxLayout layout);
  /// In the background, since a test may have left many files.
  void remove(std::uint64_t number);

 private:
  using Sandboxes = std::map<std::uint64_t, std::shared_ptr<const Sandbox>>;

  void remove_until_closed();

  Sandboxes sandboxes_;
  std::optional<TempStore> store_;

  std::mutex mutex_;  ///< For the next two, and for making the store
  std::deque<Sandboxes::node_type> unwanted_;
  bool closed_ = false;
  std::condition_variable changed_;
  std::thread remover_;
};

/// Tries every step of making and entering such a sandbox. Returns nothing if all work, and else which one is
/// denied and how to allow it.
std::string why_no_sandbox(Isolation kinds);

}  // namespace interlock
