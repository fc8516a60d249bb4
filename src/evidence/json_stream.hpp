#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace interlock {

/// Writes one JSON object a member or element at a time, each on its own line, so that no document is
/// ever in memory whole. Keys are the program's own words and are not escaped.
class JsonStream {
 public:
  explicit JsonStream(std::ostream& out);

  void member(std::string_view key, const Json& value);
  /// Without a key, as an element.
  void open_object(std::string_view key = "");
  void open_array(std::string_view key);
  void element(const Json& value) { serialised_element(dump_json(value)); }
  void serialised_element(std::string_view text);
  /// Closes the innermost array or object, and at last the document.
  void close();

  std::size_t bytes_written() const { return bytes_; }

 private:
  void put(std::string_view text);
  void begin_item(std::string_view key);

  std::ostream& out_;
  std::string closers_ = "}";
  bool first_ = true;
  std::size_t bytes_ = 0;
};

/// Reads a file within the size and nesting limits. Each object in an array under one of `keys` goes to
/// `take` with that key and is then forgotten. Returns what remains.
Json read_json_in_pieces(const fs::path& path, const Strings& keys,
                         const std::function<void(const std::string&, const Json&)>& take);

/// Names the place in an error that a reader met, unless it is named already.
Error unreadable(const std::string& place, const std::exception& cause);

/// An empty text is null.
Json text_or_null(const std::string& text);
Json time_or_null(const std::optional<Micros>& wall);
double milliseconds(Micros duration);

/// Sets a member unless the value is empty, zero or false.
template <class Value>
void set_if_any(Json& object, const char* key, const Value& value) {
  if (value != Value{}) {
    object[key] = value;
  }
}

}  // namespace interlock
