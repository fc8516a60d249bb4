#include "learn/path_history.hpp"

#include <fstream>

#include "base/digest.hpp"

namespace interlock {
namespace {

using Type = PathFacts::Type;

// The test waits while a file is read. A larger one is never taken to have been put back.
constexpr std::int64_t kLargestCompared = std::int64_t{16} << 20;
constexpr int kMostComparisons = 8;
constexpr unsigned kOwnerWrites = 0200;

std::string content_of(const std::string& path, const PathFacts& facts) {
  if (facts.type != Type::File || facts.size > kLargestCompared) {
    return {};
  }
  std::ifstream file(path, std::ios::binary);
  return file ? digest_of_stream(file) + std::to_string(facts.permissions) : "";
}

}  // namespace

void PathHistory::note(Call::Action action, bool is_private, const std::string& real_path) {
  using enum Call::Action;
  was_read_ = was_read_ || action == Read || action == MoveAway || action == LinkTo;
  looked_first_ = looked_first_ || ((action == Stat || action == Read) && !is_made_);
  is_locked_ = is_locked_ || action == Lock;
  is_linked_ = is_linked_ || action == LinkTo;
  is_bound_ = is_bound_ || action == Bind;
  if (action == Connect) {
    is_reached_ = is_reached_ || (!is_bound_ && look_at(real_path).type == Type::Other);
  }
  if (action == Stat || action == Read || action == List || action == Lock || action == LinkTo ||
      action == Connect) {
    return;
  }
  if (changes_ == 0 && !is_made_) {
    before_ = look_at(real_path);
    // If its owner may write it and we may not, it is another user's.
    const bool is_refused =
        action == Write && (before_.permissions & kOwnerWrites) != 0 && !may_write(real_path);
    if (is_refused || ((action == SetTimes || action == Write) && before_.type == Type::Folder)) {
      return;
    }
    is_private_ = is_private && before_.type == Type::Absent;
    content_before_ = was_read_ ? content_of(real_path, before_) : "";
  } else if (!content_before_.empty() && !has_differed_ && changes_ <= kMostComparisons) {
    has_differed_ = content_of(real_path, look_at(real_path)) != content_before_;
  }
  if (action == MakeFolder) {
    is_made_ = true;
  } else if (action != SetTimes || !is_made_) {
    ++changes_;
  }
}

Access PathHistory::access_given(const PathFacts& after, const std::string& real_path) const {
  if (is_reached_) {
    return Access::Changes;
  }
  if (changes_ == 0 && !is_made_) {
    return is_locked_ ? Access::Borrows : Access::Reads;
  }
  if (before_.type == Type::Absent && after.type == Type::Absent) {
    return Access::Borrows;
  }
  if (changes_ == 0 && !is_locked_ && !is_private_ && after.type != Type::Absent) {
    return Access::Makes;
  }
  // Writing what is there already is how a file that an earlier run left hides its writer.
  const bool is_put_back = has_differed_ && content_before_ == content_of(real_path, after);
  return is_put_back ? Access::Borrows : Access::Changes;
}

Touch PathHistory::judge(const std::string& real_path) const {
  const PathFacts after = changes_ > 0 || is_made_ || is_linked_ ? look_at(real_path) : PathFacts();
  return {.access = access_given(after, real_path),
          .found = is_made_ && before_.type != Type::Absent,
          .looked = is_made_ && looked_first_,
          .is_private = is_private_,
          .serves = is_bound_,
          .identity = after.identity};
}

}  // namespace interlock
