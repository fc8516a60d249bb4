#include "model/cmake_text.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <cstdlib>

namespace interlock {

Strings expand_list(std::string_view list) {
  Strings elements(1);
  int brackets = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    const char letter = list[at];
    if (list.substr(at, 2) == "\\;") {
      elements.back() += list[++at];
    } else if (letter != ';' || brackets != 0) {
      brackets += static_cast<int>(letter == '[') - static_cast<int>(letter == ']');
      elements.back() += letter;
    } else if (!elements.back().empty()) {
      elements.emplace_back();
    }
  }
  if (elements.back().empty()) {
    elements.pop_back();
  }
  return elements;
}

std::string make_list(const Strings& elements) {
  Strings escaped;
  for (const auto& element : elements) {
    escaped.push_back(boost::algorithm::replace_all_copy(element, ";", "\\;"));
  }
  return join(escaped, ";");
}

std::string cmake_call(std::string_view command, const Strings& arguments) {
  std::string call(command);
  call += '(';
  for (const auto& argument : arguments) {
    call += '"';
    for (const char letter : argument) {
      if (letter == '\n' || letter == '\r') {
        call += letter == '\n' ? "\\n" : "\\r";
        continue;
      }
      if (letter == '\\' || letter == '"' || letter == '$' || letter == '@') {
        call += '\\';
      }
      call += letter;
    }
    call += "\" ";
  }
  return call += ")\n";
}

bool is_on(std::string_view value) {
  const auto word = upper_case(value);
  return word == "1" || word == "Y" || word == "ON" || word == "YES" || word == "TRUE";
}

double leading_number(const std::string& value) {
  const double number = std::strtod(value.c_str(), nullptr);
  return std::isnan(number) ? 0 : std::clamp(number, -1e9, 1e9);
}

}  // namespace interlock
