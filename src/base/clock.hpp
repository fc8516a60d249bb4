#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace interlock {

/// A duration, or an instant on one of the two clocks below, in microseconds.
using Micros = std::int64_t;

constexpr Micros kMillisecond = 1000;
constexpr Micros kSecond = 1000 * kMillisecond;
constexpr Micros kNever = std::numeric_limits<Micros>::max();

/// Time since the Unix epoch. The wall clock is read once and then advanced steadily, so a jump in it
/// never reorders a process's events.
Micros wall_now();

/// A steady clock that all processes of the machine share. Every deadline uses it.
Micros steady_now();

/// Seconds as users write them; values beyond a century are cut to one.
Micros from_seconds(double seconds);

/// "2026-01-31T09:00:00.123456Z"
std::string iso_time(Micros wall);

/// "850 ms", "4.2 s" or "3 min 5 s"
std::string duration_text(Micros duration);

}  // namespace interlock
