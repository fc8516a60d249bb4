#include "cli/attachment.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "model/cmake_text.hpp"
#include "model/run_request.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"

namespace interlock {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

class AttachedFile {
 public:
  static AttachedFile test_file(const fs::path& start) {
    return {start / kTestFile, "  include(\"$ENV{" + variable() + "}.tests\" OPTIONAL)\n"};
  }

  // CTest reads the .ctest file only where there is no .cmake file.
  static AttachedFile custom_file(const fs::path& start) {
    const bool is_older = !fs::exists(start / "CTestCustom.cmake") && fs::exists(start / "CTestCustom.ctest");
    // Ours has to come after the project's settings, even if those end with return().
    return {start / (is_older ? "CTestCustom.ctest" : "CTestCustom.cmake"),
            "  set(_interlock_attached TRUE)\n"
            "  include(\"${CMAKE_CURRENT_LIST_FILE}\" OPTIONAL)\n"
            "  unset(_interlock_attached)\n"
            "  include(\"$ENV{" +
                variable() +
                "}.custom\" OPTIONAL)\n"
                "  return()\n"};
  }

  void add_lines() const {
    std::string content = read();
    if (content.find(lines_) != std::string::npos) {
      return;
    }
    // Without it, the file comes back with the same content but another time.
    std::error_code no_original;
    fs::create_hard_link(path_, original_, no_original);
    const std::size_t top = content.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    write_file(path_, content.insert(top, lines_));
  }

  void remove_lines() const {
    std::string content = read();
    if (const auto at = content.find(lines_); at != std::string::npos) {
      content.erase(at, lines_.size());
      if (fs::is_symlink(original_) || (fs::exists(original_) && read_file(original_) == content)) {
        replace_path(original_, path_);
      } else if (content.empty() && path_.filename() != kTestFile) {
        fs::remove(path_);
      } else {
        write_file(path_, content);
      }
    }
    fs::remove(original_);
  }

 private:
  static std::string variable() { return kRunRequestVariable; }

  AttachedFile(fs::path path, std::string_view code)
      : path_(std::move(path)),
        original_(path_.parent_path() / ("." + path_.filename().string() + ".interlock")),
        lines_(fmt::format("# For `interlock run`, which takes these lines out again.\n"
                           "if(DEFINED ENV{{{}}} AND NOT _interlock_attached)\n{}endif()\n",
                           variable(), code)) {}

  std::string read() const { return fs::exists(path_) ? read_file(path_) : ""; }

  fs::path path_;
  fs::path original_;  ///< Another name for the file as it was
  std::string lines_;
};

}  // namespace

void attach(const BuildTree& tree) try {
  if (!tree.enabled) {
    AttachedFile::test_file(tree.start).add_lines();
    AttachedFile::custom_file(tree.start).add_lines();
  }
} catch (const Error& error) {
  throw Error(fmt::format("a tree without Interlock has to be writable: {}", error.what()));
}

Attachment::Attachment(const BuildTree& tree) : start_(tree.start) {
  if (tree.enabled) {
    require_same_release(tree);
    return;
  }
  const auto file = start_ / "Testing/Temporary/InterlockAttached.lock";
  fs::create_directories(file.parent_path());
  create_new_file(file);
  try {
    lock_.emplace(file.string().c_str());
    lock_->lock_sharable();
  } catch (const boost::interprocess::interprocess_exception&) {
    lock_.reset();  // On a file system without locks nobody can tell who is last, so the lines stay
  }
  attach(tree);
}

Attachment::~Attachment() {
  try {
    if (lock_) {
      lock_->unlock_sharable();
    }
    if (lock_ && lock_->try_lock()) {
      AttachedFile::test_file(start_).remove_lines();
      AttachedFile::custom_file(start_).remove_lines();
    }
  } catch (const std::exception&) {
    // The lines do no harm, and the next run takes them out.
  }
}

void write_attached_code(const BuildTree& tree, const fs::path& request_file) {
  write_file(request_file.string() + ".tests", hook_loading_code(tree));
  // A dashboard's earlier steps, or the project's own commands, may generate the test file again.
  const auto attach_again = fmt::format("\"{}\" __attach", fs::path(own_program()).generic_string());
  write_file(request_file.string() + ".custom",
             cmake_call("set", {"_interlock_program", own_program()}) +
                 cmake_call("include", {(modules_folder() / "detail/ctest_custom.cmake").generic_string()}) +
                 cmake_call("list", {"APPEND", "CTEST_CUSTOM_PRE_TEST", attach_again}) +
                 cmake_call("list", {"APPEND", "CTEST_CUSTOM_PRE_MEMCHECK", attach_again}));
}

}  // namespace interlock
