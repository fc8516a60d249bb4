#include <algorithm>

#include "platform/handle.hpp"
#include "platform/pipe-win32.hpp"

namespace interlock {
namespace {

Handle standard_stream(int number) {
  return copy_from(::GetCurrentProcess(), ::GetStdHandle(STD_INPUT_HANDLE - static_cast<DWORD>(number)));
}

}  // namespace

Handle::~Handle() {
  if (native_ != -1) {
    ::CloseHandle(raw(*this));
  }
}

// Programs expect a standard stream that is not overlapped, so only the reader is.
Pipe make_pipe() {
  const auto name = std::string(kPipePrefix) + unique_name();
  Pipe pipe{serve_pipe(name, PIPE_ACCESS_INBOUND | FILE_FLAG_FIRST_PIPE_INSTANCE),
            call_pipe(name, GENERIC_WRITE | FILE_READ_ATTRIBUTES, 0)};
  if (!pipe.writer) {
    throw_last_error("cannot make a pipe");
  }
  return pipe;
}

std::string_view read_some(const Handle& from, std::span<char> buffer) {
  std::optional<DWORD> count = 0;
  // A write of no bytes ends a read, but not the stream.
  while (count == 0U) {
    PipeCall call(raw(from));
    count = call.finish(
        ::ReadFile(raw(from), buffer.data(), static_cast<DWORD>(buffer.size()), nullptr, call.overlapped()));
    if (!count && ::GetLastError() != ERROR_BROKEN_PIPE && ::GetLastError() != ERROR_PIPE_NOT_CONNECTED) {
      throw_last_error("cannot read from a pipe");
    }
  }
  return {buffer.data(), count.value_or(0)};
}

std::string_view read_at(const Handle& file, std::int64_t offset, std::span<char> buffer) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD count = 0;
  if (!::ReadFile(raw(file), buffer.data(), static_cast<DWORD>(buffer.size()), &count, &place) &&
      ::GetLastError() != ERROR_HANDLE_EOF) {
    throw_last_error("cannot read a file");
  }
  return {buffer.data(), count};
}

std::size_t write_some(const Handle& to, std::string_view bytes) {
  // A pipe that does not wait may take nothing of a write that does not fit whole.
  for (auto size = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), MAXLONG)); size > 0; size /= 2) {
    DWORD written = 0;
    if (!::WriteFile(raw(to), bytes.data(), size, &written, nullptr)) {
      return bytes.size();
    }
    if (written > 0) {
      return written;
    }
  }
  // Nothing can wait for room in such a pipe, so Poller calls it writable and the pause is here.
  ::Sleep(1);
  return 0;
}

void stop_blocking(const Handle& handle) {
  DWORD mode = PIPE_NOWAIT;
  ::SetNamedPipeHandleState(raw(handle), &mode, nullptr, nullptr);
}

Handle duplicate(const Handle& handle) {
  Handle copy = copy_from(::GetCurrentProcess(), raw(handle));
  if (!copy) {
    throw_last_error("cannot copy a handle");
  }
  return copy;
}

Handle standard_output() {
  return standard_stream(1);
}

std::vector<Numbered> inherited_handles() {
  std::vector<Numbered> inherited;
  for (const int number : {0, 1, 2}) {
    if (Handle stream = standard_stream(number)) {
      inherited.push_back({number, std::move(stream)});
    }
  }
  return inherited;
}

}  // namespace interlock
