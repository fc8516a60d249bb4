// The witness of the torture test. It uses nothing of Interlock's: it takes file locks that stand for its
// claims, without waiting, and reports each one that is taken already. A detached child shares those locks
// and outlives it, so a lease that ends before the whole process tree does is an overlap too.
//
//   x:FILE  s:FILE     an exclusive or a shared lock
//   r:FILE             a lock that keeps only other runs off
//   X:FILE  S:FILE  R:FILE   the same, for a claim that does not cover what the job leaves running
//   project[:FILE]     what every ordinary test claims: exclusive between runs if either is serial
//   items:VAR          an exclusive lock on each item that the variable lists
//   slots:FILE:N:M     N of a resource's M slots
//   own:FILE           notes this run as the resource's last user
//   still:FILE         checks, first and last, that no other run has used it since
//   listen             takes the one port that every run uses, and that the test keeps taken on the machine
//   connect            fails unless a job listens on that port
//   leave:NAME         makes a folder in each temp folder, where it must be new
//   find:NAME          fails unless those folders are there
//   scratch            leaves a name that all jobs use, unless the run is serial and so has one sandbox
//   tidy               as the last word: leaves no child
//   serve              as the last word: says that it is ready, and waits to be ended

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>
#include <string>
#include <vector>

namespace {

// Even if the test itself is killed, its jobs end.
constexpr unsigned kLongestLife = 300;

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

int open_on_board(const std::string& name, int flags = 0) {
  const int file = ::open((variable("TORTURE_BOARD") + "/" + name).c_str(), O_RDWR | O_CREAT | flags, 0600);
  if (file < 0) {
    ::_exit(2);
  }
  return file;
}

void write_to(const std::string& name, const std::string& text, int flags) {
  const int file = open_on_board(name, flags);
  if (::write(file, text.data(), text.size()) < 0) {
    ::_exit(2);
  }
  ::close(file);
}

struct flock byte_range(short type, off_t start, off_t length) {
  struct flock range {};
  range.l_type = type;
  range.l_start = start;
  range.l_len = length;
  return range;
}

using SocketCall = int (*)(int, const sockaddr*, socklen_t);

// Returns the socket, or -1 if the call failed.
int use_fixed_port(SocketCall call) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(std::stoi(variable("TORTURE_PORT")));
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
  const int yes = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? socket : -1;
}

std::array<std::string, 3> temp_paths(const std::string& name) {
  const std::string entry = variable("TORTURE_TEMP_PREFIX") + name;
  return {"/tmp/" + entry, "/var/tmp/" + entry, "/dev/shm/" + entry};
}

// A signal may have ended what the job relies on. So this is a fault only in a run that must pass.
void require(bool condition) {
  if (!condition) {
    ::_exit(1);
  }
}

enum class Mode { Shared, Exclusive };

// Whether the job's child shares a lock.
enum class Span { Job, Tree };

class Witness {
 public:
  explicit Witness(std::string job) : job_(std::move(job)) {
    ::flock(open_on_board("alive-" + run_), LOCK_SH);
  }

  void act(const std::string& verb, const std::string& name) {
    if (verb == "x" || verb == "s") {
      lock(name, verb == "x" ? Mode::Exclusive : Mode::Shared, name == "gate" ? span_of_gate() : Span::Tree);
    } else if (verb == "X" || verb == "S") {
      lock(name, verb == "X" ? Mode::Exclusive : Mode::Shared, Span::Job);
    } else if (verb == "r" || verb == "R") {
      lock_between_runs(name, Mode::Exclusive, verb == "r" ? Span::Tree : Span::Job);
    } else if (verb == "project") {
      lock_between_runs(name, serial_ ? Mode::Exclusive : Mode::Shared, Span::Tree);
    } else if (verb == "items") {
      lock_items(name);
    } else if (verb == "slots") {
      lock_slots(name);
    } else if (verb == "own") {
      write_to(name + ".user", run_, 0);
      prepares_ = true;
    } else if (verb == "still") {
      held_.push_back(name);
    } else if (verb == "listen") {
      listen();
    } else if (verb == "connect") {
      require(use_fixed_port(::connect) >= 0);
    } else if (verb == "leave") {
      leave(name);
    } else if (verb == "scratch") {
      leave(serial_ ? job_ : verb);
    } else if (verb == "find") {
      for (const auto& path : temp_paths(name)) {
        require(::access(path.c_str(), F_OK) == 0);
      }
    }
  }

  void check_holds() const {
    for (const auto& name : held_) {
      std::string user(run_.size(), ' ');
      if (::read(open_on_board(name + ".user"), user.data(), user.size()) < 0 || user != run_) {
        report(name + ".held");
      }
    }
  }

  // The test closes the barrier to make jobs meet. One that others wait for must get through.
  void pause_at_barrier() const {
    if (!prepares_) {
      ::flock(open_on_board("barrier"), LOCK_SH);
    }
  }

  void close_brief_locks() const {
    for (const int file : brief_) {
      ::close(file);
    }
  }

  void note(const std::string& event) const { write_to(event + "-" + run_, ".", O_APPEND); }

 private:
  void report(const std::string& name) const {
    write_to("overlaps", name + " " + job_ + " " + run_ + "\n", O_APPEND);
  }

  void listen() const {
    if (::listen(use_fixed_port(::bind), 8) != 0) {
      report("listen");
    }
  }

  // Each folder is read-only and has a link to the checkout, which clearing must not follow.
  void leave(const std::string& name) const {
    for (const auto& path : temp_paths(name)) {
      if (::mkdir(path.c_str(), 0700) == 0) {
        require(::symlink(variable("TORTURE_CHECKOUT").c_str(), (path + "/checkout").c_str()) == 0);
      } else {
        require(errno == EEXIST);
        report("temp");
      }
      ::chmod(path.c_str(), 0500);
    }
    note("littered");
  }

  // A memory check ends no leftover, and like any hold it drops the gate.
  Span span_of_gate() const { return memory_check_ ? Span::Job : Span::Tree; }

  // Under a memory check a leftover meets the run's own later jobs, so it keeps only other runs off.
  Span span_within_run(Span span) const { return memory_check_ ? Span::Job : span; }

  int open_for(Span span, const std::string& name) {
    const int file = open_on_board(name);
    if (span == Span::Job) {
      brief_.push_back(file);
    }
    return file;
  }

  void lock(const std::string& name, Mode mode, Span span) {
    const int operation = mode == Mode::Exclusive ? LOCK_EX : LOCK_SH;
    if (::flock(open_for(span_within_run(span), name), operation | LOCK_NB) != 0) {
      report(name);
    }
    lock_between_runs(name, mode, span);
  }

  // Each mode has a file, in which each run locks the byte that has its number.
  void lock_between_runs(const std::string& name, Mode mode, Span span) {
    const int exclusive = open_for(span, name + ".exclusive");
    const int shared = open_for(span, name + ".shared");
    auto own_byte = byte_range(F_RDLCK, std::stol(run_), 1);
    if (::fcntl(mode == Mode::Exclusive ? exclusive : shared, F_OFD_SETLK, &own_byte) != 0) {
      ::_exit(2);
    }
    if (has_other_run(exclusive) || (mode == Mode::Exclusive && has_other_run(shared))) {
      report(name);
    }
  }

  bool has_other_run(int file) const {
    const off_t own = std::stol(run_);
    for (auto others : {byte_range(F_WRLCK, 0, own), byte_range(F_WRLCK, own + 1, 0)}) {
      if (::fcntl(file, F_OFD_GETLK, &others) != 0 || others.l_type != F_UNLCK) {
        return true;
      }
    }
    return false;
  }

  // A memory check takes a resource whole.
  void lock_part_of(const std::string& name) {
    lock_between_runs(name, memory_check_ ? Mode::Exclusive : Mode::Shared, Span::Tree);
  }

  void lock_items(const std::string& name) {
    lock_part_of(name);
    const std::string items = variable(name) + ",";
    for (std::size_t start = 0; start < items.size(); start = items.find(',', start) + 1) {
      lock(name + "-" + items.substr(start, items.find(',', start) - start), Mode::Exclusive, Span::Tree);
    }
  }

  // One job counts at a time, so the slots that were free when it began stay free.
  void lock_slots(const std::string& text) {
    const std::string name = text.substr(0, text.find(':'));
    int wanted = std::stoi(text.substr(name.size() + 1));
    lock_part_of(name);
    const int turn = open_on_board(name + ".turn");
    ::flock(turn, LOCK_EX);
    for (int slot = std::stoi(text.substr(text.rfind(':') + 1)); slot > 0 && wanted > 0; --slot) {
      const int file = open_for(span_within_run(Span::Tree), name + "-" + std::to_string(slot));
      wanted -= ::flock(file, LOCK_EX | LOCK_NB) == 0 ? 1 : 0;
    }
    ::close(turn);
    if (wanted > 0) {
      report(name);
    }
  }

  const std::string run_ = variable("TORTURE_RUN");
  const bool serial_ = !variable("TORTURE_SERIAL").empty();
  const bool memory_check_ = !variable("TORTURE_MEMORY_CHECK").empty();
  const std::string job_;
  std::vector<int> brief_;
  std::vector<std::string> held_;
  bool prepares_ = false;
};

// Most linger for a moment after SIGTERM. A few ignore it, and a few keep moving to a new process as well.
// The test dismisses only those that Interlock does not promise to end.
[[noreturn]] void live_on(unsigned temper) {
  sigset_t term;
  ::sigemptyset(&term);
  ::sigaddset(&term, SIGTERM);
  ::sigprocmask(SIG_BLOCK, &term, nullptr);
  const std::string dismissal = variable("TORTURE_BOARD") + "/dismissed-" + variable("TORTURE_RUN");
  const timespec tick{0, 20'000'000};
  for (unsigned ticks = 0; ticks < 50 * kLongestLife; ++ticks) {
    if (::access(dismissal.c_str(), F_OK) == 0 || (temper == 0 && ::fork() > 0)) {
      break;
    }
    if (::sigtimedwait(&term, nullptr, &tick) == SIGTERM && temper > 1) {
      ::usleep(temper * 200);
      break;
    }
  }
  ::_exit(0);
}

void leave_a_daemon(const Witness& witness, unsigned temper) {
  std::array<int, 2> detached{};
  if (::pipe(detached.data()) != 0) {
    ::_exit(2);
  }
  if (::fork() == 0) {
    witness.close_brief_locks();
    ::setsid();
    for (const int file : {0, 1, 2, detached[1]}) {
      ::close(file);
    }
    if (::fork() > 0) {
      ::_exit(0);
    }
    live_on(temper);
  }
  ::close(detached[1]);
  char nothing = 0;
  static_cast<void>(::read(detached[0], &nothing, 1) < 0);
}

}  // namespace

int main(int count, char** values) {
  const std::vector<std::string> words(values + 1, values + count);
  ::alarm(kLongestLife);
  Witness witness(words.at(0));
  for (const auto& word : words) {
    witness.act(word.substr(0, word.find(':')), word.substr(word.find(':') + 1));
  }
  witness.note("started");
  witness.check_holds();
  std::mt19937 random(
      std::hash<std::string>()(variable("TORTURE_SEED") + variable("TORTURE_RUN") + words[0]));
  if (words.back() != "tidy") {
    leave_a_daemon(witness, random() % 150);
  }
  if (words.back() == "serve") {
    witness.close_brief_locks();
    std::puts("ready");
    std::fflush(stdout);
    ::pause();
  }
  ::usleep(random() % 20000);
  witness.pause_at_barrier();
  witness.check_holds();
  witness.note("ended");
}
