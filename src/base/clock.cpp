#include "base/clock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

namespace interlock {
namespace {

template <class Clock>
Micros read_clock() {
  return std::chrono::duration_cast<std::chrono::microseconds>(Clock::now().time_since_epoch()).count();
}

}  // namespace

Micros steady_now() {
  return read_clock<std::chrono::steady_clock>();
}

Micros wall_now() {
  static const Micros offset = read_clock<std::chrono::system_clock>() - steady_now();
  return offset + steady_now();
}

Micros from_seconds(double seconds) {
  constexpr double kCentury = 100.0 * 365 * 24 * 3600;
  return seconds > 0 ? static_cast<Micros>(std::min(seconds, kCentury) * kSecond) : 0;
}

std::string iso_time(Micros wall) {
  const std::chrono::sys_time<std::chrono::microseconds> instant{std::chrono::microseconds(wall)};
  const auto day = std::chrono::floor<std::chrono::days>(instant);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss time(instant - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     time.hours().count(), time.minutes().count(), time.seconds().count(),
                     time.subseconds().count());
}

std::string duration_text(Micros duration) {
  if (duration < kSecond) {
    return fmt::format("{} ms", duration / kMillisecond);
  }
  if (duration < 120 * kSecond) {
    return fmt::format("{:.1f} s", static_cast<double>(duration) / kSecond);
  }
  return fmt::format("{} min {} s", duration / kSecond / 60, duration / kSecond % 60);
}

}  // namespace interlock
