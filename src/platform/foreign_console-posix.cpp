// Writing to the standard error of a process that is not our child.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "platform/errors-posix.hpp"
#include "platform/process-posix.hpp"
#include "platform/process_identity.hpp"

namespace interlock {
namespace {

class ForeignConsole {
 public:
  explicit ForeignConsole(const ProcessToken& token)
      : token_(token), folder_("/proc/" + std::to_string(process_named(token).value_or(0))) {
    ::stat((folder_ + "/fd/2").c_str(), &file_);
  }

  bool is_file() const { return S_ISREG(file_.st_mode); }
  bool is_socket() const { return S_ISSOCK(file_.st_mode); }

  // A file that is opened again has an offset of its own. Unless its owner appends, it would write over our
  // lines.
  Handle open_for_writing() const {
    if (is_socket() || (is_file() && !owner_appends())) {
      return copy_descriptor();
    }
    return open_again(O_WRONLY | (is_file() ? O_APPEND : 0));
  }

  // CTest writes a line in several pieces.
  void await_end_of_line() const {
    const Handle reader = open_again(O_RDONLY);
    for (int looks = 0; looks < 50 && ends_within_line(reader); ++looks) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

 private:
  static bool ends_within_line(const Handle& reader) {
    char last = '\n';
    return ::pread(fd(reader), &last, 1, ::lseek(fd(reader), 0, SEEK_END) - 1) == 1 && last != '\n';
  }

  Handle open_again(int mode) const {
    return Handle(::open((folder_ + "/fd/2").c_str(), mode | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  }

  bool owner_appends() const {
    constexpr std::string_view kFlags = "flags:";
    const std::string facts = read_proc(folder_ + "/fdinfo/2");
    const auto at = facts.find(kFlags);
    return at != std::string::npos && (std::strtol(&facts[at + kFlags.size()], nullptr, 8) & O_APPEND) != 0;
  }

  // The copy shares the owner's offset. It takes Linux 5.6, and the permission that a debugger needs.
  Handle copy_descriptor() const {
    const Handle process = watch_process(token_);
    return Handle(::syscall(__NR_pidfd_getfd, fd(process), STDERR_FILENO, 0));
  }

  ProcessToken token_;
  std::string folder_;
  struct stat file_ {};
};

}  // namespace

void write_to_console_of(const ProcessToken& token, std::string_view text) {
  const ForeignConsole console(token);
  const Handle stream = console.open_for_writing();
  if (!stream) {
    return;
  }
  if (console.is_socket()) {
    ::send(fd(stream), text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    return;
  }
  if (console.is_file()) {
    console.await_end_of_line();
  }
  write_some(stream, text);
}

void print_through_parent(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stdout));
}

bool console_is_out_of_reach(const ProcessToken& token) {
  const ForeignConsole console(token);
  return (console.is_file() || console.is_socket()) && !console.open_for_writing();
}

}  // namespace interlock
