#include "process/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/file.hpp"
#include "catch.hpp"
#include "model/cmake_text.hpp"
#include "process/capture.hpp"

namespace interlock {
namespace {

std::string random_words(std::mt19937& chance, const Strings& words, unsigned most) {
  std::string text;
  for (auto count = chance() % (most + 1); count > 0; --count) {
    text += words[chance() % words.size()];
  }
  return text;
}

// Few enough brackets for any version of CMake, and no semicolon, which would make a property a list.
std::string random_pattern(std::mt19937& chance) {
  static const Strings kWords = split(
      "a b c a b . * + ? | ( ) (a|b) (a*) () ^ $ [ ] [^ - [a-c] [^a] []a] [c-a] [a-] \\ \\. \\d {2} \n \xe9",
      " ");
  const auto& first = kWords[chance() % kWords.size()];
  return first + random_words(chance, kWords, 6);
}

std::string random_text(std::mt19937& chance) {
  static const Strings kWords = split("a b c a b d . - ] ^ \\ {2} \n \xe9", " ");
  return random_words(chance, kWords, 6);
}

Captured run_cmake_tool(const std::string& tool, Strings arguments, const std::string& code) {
  const ScratchFolder folder;
  write_file(folder.path() / "CTestTestfile.cmake", "cmake_policy(VERSION 3.25)\n" + code);
  arguments.insert(arguments.begin(), find_on_path(tool).value());
  return capture(arguments, own_environment(), folder.path().string());
}

}  // namespace

TEST_CASE("expressions match what CMake's own matcher matches", "[runs-cmake]") {
  std::mt19937 chance(1);  // NOLINT(cert-msc*): the cases must be the same each time
  std::string code = R"(
    function(try pattern text)
      if(text MATCHES "${pattern}")
        string(HEX "<${CMAKE_MATCH_0}>" found)
        message("${found}")
      else()
        message("none")
      endif()
    endfunction()
  )";
  std::vector<std::pair<std::string, std::string>> cases;
  while (cases.size() < 12000) {
    const auto pattern = random_pattern(chance);
    for (int count = Expression(pattern).valid() ? 6 : 0; count > 0; --count) {
      cases.emplace_back(pattern, random_text(chance));
      code += cmake_call("try", {pattern, cases.back().second});
    }
  }
  const auto cmake = run_cmake_tool("cmake", {"-P", "CTestTestfile.cmake"}, code);
  INFO(cmake.output);
  const auto answers = split(cmake.errors, "\n");
  REQUIRE(cmake.succeeded());
  REQUIRE(answers.size() == cases.size());
  std::size_t matches = 0;
  for (std::size_t at = 0; at < cases.size(); ++at) {
    const auto& [pattern, text] = cases[at];
    const Expression expression(pattern);
    const auto groups = expression.groups_in(text);
    std::string answer = groups ? "" : "none";
    for (const char byte : groups ? "<" + groups->front() + ">" : "") {
      answer += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    }
    CAPTURE(pattern, text);
    REQUIRE(answer == answers[at]);
    REQUIRE(expression.found_in(text) == groups.has_value());
    matches += groups ? 1U : 0U;
  }
  CHECK(matches > cases.size() / 10);
}

// A script would stop at the first such pattern, but CTest reports each and goes on.
TEST_CASE("expressions are refused only if CMake refuses them", "[runs-cmake]") {
  std::mt19937 chance(2);  // NOLINT(cert-msc*)
  constexpr std::size_t kCases = 2000;
  std::string code = "add_test(test true)\n";
  for (std::size_t count = 0; count < kCases;) {
    if (const auto pattern = random_pattern(chance); !Expression(pattern).valid()) {
      code += cmake_call("set_tests_properties", {"test", "PROPERTIES", "PASS_REGULAR_EXPRESSION", pattern});
      ++count;
    }
  }
  const auto lines = split(run_cmake_tool("ctest", {"-N"}, code).output, "\n");
  CHECK(std::ranges::count(lines, "RegularExpression::compile(): Error in compile.") == kCases);
}

TEST_CASE("matching takes no stack, and no time for backtracking") {
  const std::string text(std::size_t{1} << 20, 'a');
  CHECK(Expression("^(a|b)*$").found_in(text));
  CHECK_FALSE(Expression("(a+)+b").found_in(text));
}

}  // namespace interlock
