#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace interlock {

using Json = nlohmann::json;

constexpr int kMaxJsonDepth = 64;

/// Parses JSON within the nesting limit. The Error names `origin` and the place.
Json parse_json(std::string_view text, std::string_view origin);

/// Reads a file within the size and nesting limits.
Json read_json(const std::filesystem::path& path);

/// Serialises a value, with U+FFFD for bytes that are not UTF-8.
std::string dump_json(const Json& value, int indent = -1);

}  // namespace interlock

/// An empty optional is null.
template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(nlohmann::json& out, const std::optional<T>& value) {
    out = value ? nlohmann::json(*value) : nlohmann::json();
  }
  static void from_json(const nlohmann::json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};
