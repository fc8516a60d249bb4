#include <array>
#include <bit>
#include <filesystem>

#include "platform/files-win32.hpp"
#include "platform/secure_random.hpp"
#include "platform/temp_store.hpp"

namespace interlock {

// The temp folder is the user's own.
TempStore::TempStore() {
  std::array<unsigned char, sizeof(std::uint64_t)> random{};
  fill_secure_random(random);
  const std::string name = "interlock-" + std::to_string(std::bit_cast<std::uint64_t>(random));
  path_ = (std::filesystem::temp_directory_path() / name).string();
  std::filesystem::create_directory(path_);
  folder_ = open_file(path_, 0, kShareAll, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

TempStore::~TempStore() {
  folder_ = Handle();
  std::error_code in_use;
  std::filesystem::remove_all(path_, in_use);
}

void TempStore::remove(const std::string& name) const {
  std::error_code in_use;
  std::filesystem::remove_all(std::filesystem::path(path_) / name, in_use);
}

void clear_abandoned_stores() {}

}  // namespace interlock
