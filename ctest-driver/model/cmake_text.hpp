#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

/// Reading and writing values as the CMake language has them.
namespace interlock {

/// The non-empty elements of a list. "\;" is a semicolon, and so is one inside square brackets.
Strings expand_list(std::string_view list);

/// The list that expands to these elements.
std::string make_list(const Strings& elements);

/// One call, in which every argument stays the text that it is.
std::string cmake_call(std::string_view command, const Strings& arguments);

/// CTest's readings of property values, which never fail.
bool is_on(std::string_view value);
double leading_number(const std::string& value);

}  // namespace interlock
