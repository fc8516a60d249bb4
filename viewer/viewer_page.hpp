#pragma once

#include <string_view>

namespace interlock {

/// tools.html without a run inside. It holds `__INTERLOCK_QUEUE__` and then `__INTERLOCK_TRACE__`, once each,
/// as the whole content of a script element: replace each with its JSON document, every `<` written as
/// `\u003c`.
std::string_view viewer_page();

}  // namespace interlock
