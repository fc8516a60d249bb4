#pragma once

#include <boost/interprocess/sync/file_lock.hpp>
#include <optional>

#include "model/build_tree.hpp"

/// ctest takes its logs, coverage and relative paths from the folder in which it reads the tests, so it has
/// to start in the real tree, and only a file there can load the hook. For a tree without Interlock,
/// `interlock run` adds a few lines to two of its files. They do nothing in a ctest that is not beneath it.
namespace interlock {

/// Keeps those lines in the tree. The last one to go puts the files back as they were.
class Attachment {
 public:
  /// A tree that has Interlock needs none. Throws UsageError if its Interlock is of another release.
  explicit Attachment(const BuildTree& tree);
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment();

 private:
  fs::path start_;
  std::optional<boost::interprocess::file_lock> lock_;
};

/// Adds the lines where they are missing, as after the tree has been generated again.
void attach(const BuildTree& tree);

/// Writes what the lines include, beside the run's request.
void write_attached_code(const BuildTree& tree, const fs::path& request_file);

}  // namespace interlock
