#include <map>

#include "platform/process-win32.hpp"

namespace interlock {
namespace {

// Backslashes are doubled only before a quotation mark, the closing one included.
std::wstring quoted_argument(const std::wstring& argument) {
  if (!argument.empty() && argument.find_first_of(L" \t\n\v\"") == std::wstring::npos) {
    return argument;
  }
  std::wstring quoted = L"\"";
  std::size_t backslashes = 0;
  for (const wchar_t letter : argument) {
    if (letter == L'"') {
      quoted.append(backslashes + 1, L'\\');
    }
    backslashes = letter == L'\\' ? backslashes + 1 : 0;
    quoted += letter;
  }
  return quoted.append(backslashes, L'\\') + L'"';
}

struct IgnoringCase {
  bool operator()(const std::wstring& left, const std::wstring& right) const {
    return ::CompareStringOrdinal(left.c_str(), -1, right.c_str(), -1, TRUE) == CSTR_LESS_THAN;
  }
};

}  // namespace

std::wstring command_line_for(const std::vector<std::string>& arguments) {
  // cmd.exe would take a slash in its own name for an option.
  auto line = quoted_argument(std::filesystem::path(widen(arguments.at(0))).make_preferred().native());
  for (const auto& argument : std::span(arguments).subspan(1)) {
    line += L' ' + quoted_argument(widen(argument));
  }
  return line;
}

// Names ignore case and must be in order. Of two entries for one name the later counts.
std::wstring environment_block_for(const std::vector<std::string>& environment) {
  std::map<std::wstring, std::wstring, IgnoringCase> entries;
  for (const auto& variable : environment) {
    const auto entry = widen(variable);
    entries[entry.substr(0, entry.find(L'=', 1))] = entry;  // "=C:" names a drive's current folder
  }
  std::wstring block;
  for (const auto& entry : entries) {
    block += entry.second + L'\0';
  }
  return block + L'\0';
}

}  // namespace interlock
