#include "base/json.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/file.hpp"

namespace interlock {
namespace {

// The parser's own depth callback rescans each array for every element, which is quadratic.
bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size() && depth <= kMaxJsonDepth; ++at) {
    const char next = text[at];
    if (next == '\\') {
      ++at;
    } else if (next == '"') {
      quoted = !quoted;
    } else if (!quoted && (next == '[' || next == '{')) {
      ++depth;
    } else if (!quoted && (next == ']' || next == '}')) {
      --depth;
    }
  }
  return depth > kMaxJsonDepth;
}

}  // namespace

Json parse_json(std::string_view text, std::string_view origin) {
  if (nests_too_deeply(text)) {
    throw Error(fmt::format("{} nests deeper than the limit of {} levels", origin, kMaxJsonDepth));
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw Error(
        fmt::format("{} is not valid UTF-8 JSON: {}", origin, cause.substr(cause.find("] ") + 2, 200)));
  }
}

Json read_json(const fs::path& path) {
  return parse_json(read_file(path), path.string());
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace interlock
