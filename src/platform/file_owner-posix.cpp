#include <pwd.h>
#include <sys/stat.h>

#include "platform/file_owner.hpp"

namespace interlock {

std::string owner_of_file(const std::filesystem::path& path) {
  struct stat file {};
  if (::lstat(path.c_str(), &file) != 0) {
    return {};
  }
  const passwd* user = ::getpwuid(file.st_uid);
  return user == nullptr ? std::to_string(file.st_uid) : user->pw_name;
}

}  // namespace interlock
