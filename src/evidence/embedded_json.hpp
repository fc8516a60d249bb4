#pragma once

#include <iosfwd>

namespace interlock {

/// Copies a JSON object into a page's script element, which nothing in it can end. A large one is packed: it
/// becomes a JSON string that holds its text, deflated and in base64.
void embed_json(std::ostream& out, std::istream& in);

}  // namespace interlock
