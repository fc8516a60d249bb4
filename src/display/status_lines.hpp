#pragma once

#include "display/style.hpp"
#include "display/timing.hpp"
#include "platform/terminal.hpp"

namespace interlock {

/// What runs, what waits and for whom, and lastly the progress. The lines fit the terminal with a row to
/// spare, and have no line breaks.
Strings status_lines(const RunRecord& run, const UsualTimes& usual, Micros now, const Style& style,
                     TerminalSize size);

}  // namespace interlock
