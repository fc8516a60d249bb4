#include "plan/spec_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/file.hpp"
#include "base/json.hpp"
#include "plan/claim_syntax.hpp"
#include "plan/declarations.hpp"

namespace interlock {
namespace {

bool is_leading_zero(const std::string& text, std::size_t at) {
  return text[at] == '0' && text[at + 1] >= '0' && text[at + 1] <= '9' && at > 0 &&
         std::string_view(":[, \t\r\n").find(text[at - 1]) != std::string_view::npos;
}

// CTest 3.25 reads comments, trailing commas and leading zeros, and stops at the end of the outer object.
// Blanking keeps the places in parse errors right.
std::string blank_relaxed_syntax(std::string text, SpecReader reader) {
  constexpr auto kNowhere = std::string::npos;
  std::ptrdiff_t open_objects = 0;
  for (std::size_t at = 0, comma = kNowhere; at < text.size();
       at = text.find_first_not_of(" \t\r\n", at + 1)) {
    const auto next_two = std::string_view(text).substr(at, 2);
    if (next_two == "//" || next_two == "/*") {
      const std::string_view closer = next_two == "//" ? "\n" : "*/";
      const auto end = std::min(text.find(closer, at + 2), text.size() - closer.size()) + closer.size();
      for (char& letter : std::span(text).subspan(at, end - at)) {
        letter = letter == '\n' ? letter : ' ';
      }
      continue;
    }
    if (comma != kNowhere && (text[at] == ']' || text[at] == '}')) {
      text[comma] = ' ';
    }
    comma = text[at] == ',' ? at : kNowhere;
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"'; at += text[at] == '\\' ? 2 : 1) {
      }
    } else if (is_leading_zero(text, at)) {
      text[at] = ' ';
    } else if (text[at] == '{') {
      ++open_objects;
    } else if (text[at] == '}' && --open_objects == 0 && reader == SpecReader::Ctest) {
      text.resize(at + 1);
    }
  }
  return text;
}

std::string scalar_text(const Json& value) {
  if (value.is_number_float()) {
    return fmt::format("{}", value.get<double>());  // 4.0 becomes "4"
  }
  return value.is_string() ? trim(value.get<std::string>()) : dump_json(value);
}

Item read_spec_item(const Json& entry, const std::string& resource, SpecReader reader) {
  if (!entry.is_object() || !entry.contains("id") ||
      !(entry["id"].is_string() || entry["id"].is_number_unsigned())) {
    throw UsageError(R"(expected an object with an "id", such as {"id": "0", "slots": 1})");
  }
  Item item{scalar_text(entry["id"])};
  if (item.id.empty() || item.id.find_first_of(",; \t\r\n") != std::string::npos) {
    throw UsageError(fmt::format("the id '{}' is empty or holds a comma, a semicolon or a space", item.id));
  }
  for (const auto& [key, value] : entry.items()) {
    if ((reader == SpecReader::Ctest ? key : lower_case(key)) == "slots") {
      // Zero takes an item out of service, and CTest's own file has CTest's limit.
      const auto number = parse_number<std::uint32_t>(scalar_text(value));
      const bool is_exempt = number && (*number == 0 || reader == SpecReader::Ctest);
      item.slots = is_exempt ? *number : parse_slots(scalar_text(value), resource);
    }
  }
  return item;
}

Pool read_spec_pool(const Json& entries, const std::string& resource, SpecReader reader, std::string& place) {
  if (!entries.is_array() || entries.size() > kMaxItems) {
    throw UsageError(fmt::format("expected an array of at most {} items", kMaxItems));
  }
  Pool pool;
  std::map<std::string, std::size_t> places;
  const auto prefix = place;
  for (std::size_t at = 0; at < entries.size(); ++at) {
    place = fmt::format("{}[{}]", prefix, at);
    const Item item = read_spec_item(entries[at], resource, reader);
    if (const auto [known, is_new] = places.emplace(item.id, pool.items.size()); is_new) {
      pool.items.push_back(item);
    } else if (reader == SpecReader::Ctest) {
      pool.items[known->second] = item;
    } else {
      throw UsageError(fmt::format("the id '{}' is listed twice", item.id));
    }
  }
  std::erase_if(pool.items, [](const Item& item) { return item.slots == 0; });
  pool.size = pool.items.size();
  if (pool.size == 1 && (resource == kProcessors || resource == kMemory)) {
    pool = {{{"0", pool.items[0].slots}}, 1, "counted"};
  }
  return pool;
}

bool is_type_to_ctest(const std::string& key) {
  return !key.empty() &&
         key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos &&
         (key[0] < '0' || key[0] > '9');
}

Pools read_spec(const Json& spec, SpecReader reader, std::string& place) {
  const Json::json_pointer major("/version/major");
  place = "version";
  if (!spec.is_object() || !spec.contains(major) || scalar_text(spec[major]) != "1") {
    throw UsageError(R"(expected "version": {"major": 1, "minor": 0})");
  }
  place = "local";
  const Json local = spec.value("local", Json());
  if (!local.is_array() || local.size() > 1 || (local.size() == 1 && !local[0].is_object())) {
    throw UsageError("expected an array that holds one object");
  }
  Pools pools;
  const Json types = local.empty() ? Json::object() : local[0];
  for (const auto& [type, entries] : types.items()) {
    place = "local[0]." + type;
    // Other keys, such as "$comment", are notes.
    const bool can_be_claimed = as_resource_name("host:" + trim(type)).has_value();
    if (reader == SpecReader::Ctest ? can_be_claimed && is_type_to_ctest(type)
                                    : can_be_claimed || entries.is_array()) {
      const auto resource = parse_resource_name("host:" + trim(type));
      if (pools.contains(resource)) {
        throw UsageError("the type is listed twice, in different cases");
      }
      pools[resource] = read_spec_pool(entries, resource, reader, place);
    }
  }
  return pools;
}

}  // namespace

Pools read_spec_file(const std::filesystem::path& path, SpecReader reader) {
  std::string place;
  try {
    const std::string text = read_file(path);
    const auto strict = blank_relaxed_syntax(reader == SpecReader::Ctest ? valid_utf8(text) : text, reader);
    return read_spec(parse_json(strict, path.string()), reader, place);
  } catch (const Error& error) {
    throw UsageError(place.empty()
                         ? fmt::format("resource spec file: {}", error.what())
                         : fmt::format("resource spec file {}: {}: {}", path.string(), place, error.what()));
  }
}

}  // namespace interlock
