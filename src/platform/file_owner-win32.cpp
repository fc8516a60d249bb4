#include "platform/file_owner.hpp"
#include "platform/security-win32.hpp"
//
#include <aclapi.h>

#include <array>

namespace interlock {

std::string owner_of_file(const std::filesystem::path& path) {
  PSID owner = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (::GetNamedSecurityInfoW(path.c_str(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, nullptr,
                              nullptr, nullptr, &descriptor) != ERROR_SUCCESS) {
    return {};
  }
  const LocalMemory memory(descriptor, &::LocalFree);
  std::array<wchar_t, 257> name{};
  std::array<wchar_t, 257> domain{};
  auto name_size = static_cast<DWORD>(name.size());
  auto domain_size = static_cast<DWORD>(domain.size());
  SID_NAME_USE use{};
  ::LookupAccountSidW(nullptr, owner, name.data(), &name_size, domain.data(), &domain_size, &use);
  return narrow(name.data());
}

}  // namespace interlock
