#pragma once

#include <cstddef>
#include <string_view>

/// The messages between a launcher and its coordinator. Each enum gives the places of a message's parts.
namespace interlock::launch {

/// The launcher's request. The command and then the environment follow, and its descriptors go with it.
constexpr std::string_view kRequest = "launch";
enum RequestPart : std::size_t { kVerb, kStep, kTraits, kCommandSize, kCommand };

/// The launcher got the signal whose number follows, and is about to die of it.
constexpr std::string_view kSignalled = "signalled";

/// CTest has sent the launcher the test's timeout signal.
constexpr std::string_view kTimerRanOut = "timer";

/// The coordinator asks whether it has had a signal. If not, it answers kSignalled with the number 0.
constexpr std::string_view kAskSignal = "ask-signal";

/// The coordinator's last message. The launcher prints the marker, the file of held-back output, which it
/// removes, and the text.
enum ReplyPart : std::size_t { kExitCode, kSignal, kAwaitTimer, kMarker, kText, kHeldBack, kReplyParts };

/// CTest reports a timeout only if its own timer ends the launcher. It first sends the test's timeout signal,
/// if it has one. These say how far the launcher waits.
constexpr std::string_view kUntilSignalled = "signal";
constexpr std::string_view kUntilKilled = "kill";

}  // namespace interlock::launch
