#include "platform/security-win32.hpp"

#include <aclapi.h>
#include <sddl.h>

#include <array>

namespace interlock {
namespace {

std::wstring sid_text(PSID sid) {
  wchar_t* text = nullptr;
  if (!::ConvertSidToStringSidW(sid, &text)) {
    throw_last_error("cannot name a user");
  }
  const LocalMemory memory(text, &::LocalFree);
  return text;
}

// TOKEN_USER and TOKEN_OWNER both begin with the SID's address.
std::wstring own_sid(TOKEN_INFORMATION_CLASS which) {
  std::array<PSID, 32> space{};
  DWORD size = 0;
  if (!::GetTokenInformation(raw(own_access_token()), which, space.data(), sizeof space, &size)) {
    throw_last_error("cannot tell who this user is");
  }
  return sid_text(space[0]);
}

const std::wstring& user_sid() {
  static const std::wstring sid = own_sid(TokenUser);
  return sid;
}

bool is_trusted(PSID sid) {
  return ::IsWellKnownSid(sid, WinLocalSystemSid) || ::IsWellKnownSid(sid, WinBuiltinAdministratorsSid) ||
         ::IsWellKnownSid(sid, WinCreatorOwnerSid);
}

}  // namespace

Handle own_access_token() {
  HANDLE token = nullptr;
  ::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY, &token);
  return opened(token, "cannot tell who this user is");
}

AccessList::AccessList(const std::wstring& sddl) {
  attributes_.nLength = sizeof attributes_;
  if (!::ConvertStringSecurityDescriptorToSecurityDescriptorW(sddl.c_str(), SDDL_REVISION_1,
                                                              &attributes_.lpSecurityDescriptor, nullptr)) {
    throw_last_error("cannot describe permissions");
  }
  descriptor_.reset(attributes_.lpSecurityDescriptor);
}

AccessList AccessList::user_only() {
  return AccessList(L"O:" + user_sid() + L"D:P(A;OICI;FA;;;" + user_sid() + L")(A;OICI;FA;;;SY)");
}

AccessList AccessList::any_user_signals() {
  return AccessList(L"D:(A;;0x100002;;;AU)");  // SYNCHRONIZE | EVENT_MODIFY_STATE
}

Ownership ownership_of(const Handle& object) {
  PSID owner = nullptr;
  ACL* list = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (const DWORD cause = ::GetSecurityInfo(raw(object), SE_FILE_OBJECT,
                                            OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner,
                                            nullptr, &list, nullptr, &descriptor)) {
    throw std::system_error(static_cast<int>(cause), std::system_category(), "cannot read permissions");
  }
  const LocalMemory memory(descriptor, &::LocalFree);
  // What an elevated user makes belongs to the administrators.
  const auto owner_text = owner == nullptr ? L"" : sid_text(owner);
  Ownership facts{owner_text == user_sid() || owner_text == own_sid(TokenOwner), list == nullptr,
                  list == nullptr};
  void* entry = nullptr;
  for (DWORD at = 0; list != nullptr && ::GetAce(list, at, &entry); ++at) {
    auto* grant = static_cast<ACCESS_ALLOWED_ACE*>(entry);
    PSID sid = &grant->SidStart;
    if (grant->Header.AceType == ACCESS_ALLOWED_ACE_TYPE &&
        (grant->Mask & (FILE_ADD_FILE | GENERIC_WRITE | GENERIC_ALL)) != 0 && !is_trusted(sid)) {
      const auto writer = sid_text(sid);
      facts.others_write |= writer != owner_text && !(facts.by_user && writer == user_sid());
      facts.everyone_writes |= ::IsWellKnownSid(sid, WinWorldSid) != 0;
    }
  }
  return facts;
}

}  // namespace interlock
