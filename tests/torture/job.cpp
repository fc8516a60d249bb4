// The witness of the torture test. It uses nothing of Interlock's: it takes flock(2) locks that stand for its
// claims, without waiting, and reports each one that is taken already. A detached child shares those locks
// and outlives it, so a lease that ends before the whole process tree does is an overlap too.
//
//   x:FILE  s:FILE     an exclusive or a shared lock
//   X:FILE  S:FILE     the same, for a claim that does not cover what the job leaves running
//   items:VAR          an exclusive lock on each item that the variable lists
//   slots:FILE:N:M     N of a resource's M slots
//   own:FILE           notes this run as the resource's last user
//   still:FILE         checks, first and last, that no other run has used it since
//   serve              says that it is ready, and waits to be ended

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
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

class Witness {
 public:
  explicit Witness(std::string job) : job_(std::move(job)) { lock("alive-" + run_, LOCK_SH); }

  void act(const std::string& verb, const std::string& name) {
    if (verb == "x" || verb == "s") {
      lock(name, verb == "x" ? LOCK_EX : LOCK_SH);
    } else if (verb == "X" || verb == "S") {
      brief_.push_back(lock(name, verb == "X" ? LOCK_EX : LOCK_SH));
    } else if (verb == "items") {
      lock_items(name);
    } else if (verb == "slots") {
      lock_slots(name);
    } else if (verb == "own") {
      write_to(name + ".user", run_, 0);
      prepares_ = true;
    } else if (verb == "still") {
      held_.push_back(name);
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

  void drop_brief_locks() const {
    for (const int file : brief_) {
      ::flock(file, LOCK_UN);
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

  int lock(const std::string& name, int mode) const {
    const int file = open_on_board(name);
    if (::flock(file, mode | LOCK_NB) != 0) {
      report(name);
    }
    return file;
  }

  void lock_items(const std::string& name) const {
    const std::string items = variable(name) + ",";
    for (std::size_t start = 0; start < items.size(); start = items.find(',', start) + 1) {
      lock(name + "-" + items.substr(start, items.find(',', start) - start), LOCK_EX);
    }
  }

  // One job counts at a time, so the slots that were free when it began stay free.
  void lock_slots(const std::string& text) const {
    const std::string name = text.substr(0, text.find(':'));
    int wanted = std::stoi(text.substr(name.size() + 1));
    const int turn = open_on_board(name + ".turn");
    ::flock(turn, LOCK_EX);
    for (int slot = std::stoi(text.substr(text.rfind(':') + 1)); slot > 0 && wanted > 0; --slot) {
      wanted -= ::flock(open_on_board(name + "-" + std::to_string(slot)), LOCK_EX | LOCK_NB) == 0 ? 1 : 0;
    }
    ::close(turn);
    if (wanted > 0) {
      report(name);
    }
  }

  const std::string run_ = variable("TORTURE_RUN");
  const std::string job_;
  std::vector<int> brief_;
  std::vector<std::string> held_;
  bool prepares_ = false;
};

// Most linger for a moment after SIGTERM. A few ignore it, and a few keep moving to a new process as well.
[[noreturn]] void live_on(unsigned temper) {
  sigset_t term;
  ::sigemptyset(&term);
  ::sigaddset(&term, SIGTERM);
  ::sigprocmask(SIG_BLOCK, &term, nullptr);
  ::alarm(kLongestLife);
  for (unsigned hops = 0; temper == 0 && hops < 50 * kLongestLife; ++hops) {
    if (::fork() > 0) {
      ::_exit(0);
    }
    ::usleep(20000);
  }
  while (temper == 1) {
    ::pause();
  }
  int signal = 0;
  if (temper > 1 && ::sigwait(&term, &signal) == 0) {
    ::usleep(temper * 200);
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
  leave_a_daemon(witness, random() % 150);
  if (words.back() == "serve") {
    witness.drop_brief_locks();
    std::puts("ready");
    std::fflush(stdout);
    ::pause();
  }
  ::usleep(random() % 20000);
  witness.pause_at_barrier();
  witness.check_holds();
  witness.note("ended");
}
