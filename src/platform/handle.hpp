#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace interlock {

/// The one owner of an OS descriptor. Children do not inherit it unless a Spawn lists it.
class Handle {
 public:
  using Native = std::intptr_t;

  Handle() = default;
  explicit Handle(Native native) : native_(native) {}
  Handle(Handle&& other) noexcept : native_(std::exchange(other.native_, -1)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(native_, other.native_);
    return *this;
  }
  ~Handle();

  explicit operator bool() const { return native_ != -1; }
  Native native() const { return native_; }

 private:
  Native native_ = -1;
};

struct Pipe {
  Handle reader;
  Handle writer;
};

Pipe make_pipe();

/// Reads what is there, waiting for at least one byte. Empty at the end of the stream.
std::string_view read_some(const Handle& from, std::span<char> buffer);

/// Reads a file from this offset, up to its end or until the buffer is full.
std::string_view read_at(const Handle& file, std::int64_t offset, std::span<char> buffer);

/// Writes as much as fits without waiting and returns the count. Bytes that nobody will read count as
/// written.
std::size_t write_some(const Handle& to, std::string_view bytes);

/// Makes write_some() return instead of waiting. This affects every holder of the same open pipe.
void stop_blocking(const Handle& handle);

/// A descriptor under the number by which a child will know it; 0, 1 and 2 are the standard streams.
struct Numbered {
  int number = 0;
  Handle handle;
};

/// Copies of the descriptors that this process inherited, and that a child of it would inherit.
std::vector<Numbered> inherited_handles();

Handle duplicate(const Handle& handle);

/// A copy of it.
Handle standard_output();

}  // namespace interlock
