#include "evidence/json_stream.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"

namespace interlock {

JsonStream::JsonStream(std::ostream& out) : out_(out) {
  put("{");
}

void JsonStream::put(std::string_view text) {
  out_.write(text.data(), static_cast<std::streamsize>(text.size()));
  bytes_ += text.size();
}

void JsonStream::begin_item(std::string_view key) {
  put(first_ ? "\n" : ",\n");
  first_ = false;
  if (!key.empty()) {
    put(fmt::format("\"{}\":", key));
  }
}

void JsonStream::member(std::string_view key, const Json& value) {
  begin_item(key);
  put(dump_json(value));
}

void JsonStream::open_object(std::string_view key) {
  begin_item(key);
  put("{");
  closers_ += '}';
  first_ = true;
}

void JsonStream::open_array(std::string_view key) {
  begin_item(key);
  put("[");
  closers_ += ']';
  first_ = true;
}

void JsonStream::serialised_element(std::string_view text) {
  begin_item("");
  put(text);
}

void JsonStream::close() {
  put(fmt::format("{}{}{}", first_ ? "" : "\n", closers_.back(), closers_.size() == 1 ? "\n" : ""));
  closers_.pop_back();
  first_ = false;
}

Json read_json_in_pieces(const fs::path& path, const Strings& keys,
                         const std::function<void(const std::string&, const Json&)>& take) {
  using Step = Json::parse_event_t;
  std::string key;
  int element_level = 0;  // Zero outside the wanted arrays
  const auto visit = [&](int level, Step step, Json& value) {
    const bool opens = step == Step::array_start || step == Step::object_start;
    if (opens && level >= kMaxJsonDepth) {
      throw Error(fmt::format("{} nests deeper than the limit of {} levels", path.string(), kMaxJsonDepth));
    }
    if (element_level == 0 && step == Step::key) {
      key = value.get<std::string>();
    } else if (element_level == 0 && step == Step::array_start && std::ranges::count(keys, key) > 0) {
      element_level = level + 1;
    } else if (level + 1 == element_level && step == Step::array_end) {
      element_level = 0;
    } else if (element_level > 0 && level == element_level && step == Step::object_end) {
      take(key, value);
      return false;
    }
    return true;
  };
  return Json::parse(read_file(path), visit);
}

Error unreadable(const std::string& place, const std::exception& cause) {
  constexpr std::size_t kQuotedBytes = 200;
  std::string_view text = cause.what();
  if (text.starts_with("[json.")) {
    text = text.substr(text.find("] ") + 2, kQuotedBytes);
  }
  return Error(text.find(place) == std::string_view::npos ? fmt::format("cannot read {}: {}", place, text)
                                                          : std::string(text));
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json time_or_null(const std::optional<Micros>& wall) {
  return wall ? Json(iso_time(*wall)) : Json();
}

double milliseconds(Micros duration) {
  return static_cast<double>(duration) / kMillisecond;
}

}  // namespace interlock
