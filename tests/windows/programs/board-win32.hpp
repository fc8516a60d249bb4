#pragma once

#include <winsock2.h>
//
#include <windows.h>

#include <string>

/// How a job meets its test: through files in the folder JOB_BOARD, as tests/e2e/support/job.py does.
namespace board {

/// Empty if it is not set.
std::string variable(const std::string& name);

void post(const std::string& flag);
/// Exits if the test ends first.
void await(const std::string& flag);

/// Appends to witness.log when it is made and when it is destroyed.
class Use {
 public:
  explicit Use(std::string name);
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use();

 private:
  std::string name_;
};

/// Sockets on a loopback port. Both throw if they cannot be had.
SOCKET listen_on(const std::string& port);
SOCKET connect_to(const std::string& port);

}  // namespace board
