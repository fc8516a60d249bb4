#include "learn/footprint.hpp"

#include <algorithm>
#include <array>

#include "base/digest.hpp"

// A digest of the rest comes first, and then fields that each end in a zero byte, which no path holds. JSON
// would lose the paths that are not UTF-8, and is slow for a million of them.
namespace interlock {
namespace {

constexpr std::string_view kFootprintVersion = "interlock.footprint.v1";
constexpr std::size_t kDigestSize = 32;
constexpr std::array kTouchFlags{&Touch::found, &Touch::looked, &Touch::late, &Touch::is_private,
                                 &Touch::serves};

}  // namespace

std::string encode_footprint(const Footprint& footprint) {
  std::string body;
  const auto put = [&](std::string_view field) { body.append(field).push_back('\0'); };
  put(kFootprintVersion);
  put(footprint.left_processes ? "1" : "");
  put(footprint.hidden_by);
  for (const Touch& touch : footprint.touches) {
    std::string digits = std::to_string(static_cast<int>(touch.access));
    for (const auto flag : kTouchFlags) {
      digits += touch.*flag ? '1' : '0';
    }
    put(digits);
    put(touch.resource);
    put(touch.identity);
  }
  return digest_of(body) + body;
}

std::optional<Footprint> decode_footprint(std::string_view bytes) {
  std::string_view rest = bytes.substr(std::min(kDigestSize, bytes.size()));
  const auto take = [&] {
    const std::string_view field = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(rest.size(), field.size() + 1));
    return field;
  };
  if (!bytes.starts_with(digest_of(rest)) || take() != kFootprintVersion) {
    return std::nullopt;
  }
  Footprint footprint{.left_processes = !take().empty(), .hidden_by = std::string(take())};
  while (!rest.empty()) {
    const std::string_view digits = take();
    if (digits.size() != kTouchFlags.size() + 1 || digits[0] < '0' || digits[0] > '3') {
      return std::nullopt;
    }
    Touch& touch =
        footprint.touches.emplace_back(Touch{std::string(take()), static_cast<Access>(digits[0] - '0')});
    touch.identity = take();
    for (std::size_t at = 0; at < kTouchFlags.size(); ++at) {
      touch.*kTouchFlags[at] = digits[at + 1] == '1';
    }
  }
  return footprint;
}

}  // namespace interlock
