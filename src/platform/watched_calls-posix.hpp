#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <vector>

#include "platform/call_watch.hpp"

/// Which system calls are watched, and what their arguments mean.
namespace interlock {

std::vector<sock_filter> filter_for_watched_calls();

/// The caller must still be waiting, since its memory is read. None if the call reaches nothing of interest.
std::vector<Call> decode_call(const seccomp_notif& notice);

}  // namespace interlock
