#include "emit/missing_programs.hpp"

#include "catch.hpp"
#include "model/program_lookup.hpp"
#include "platform/process.hpp"

namespace interlock {

TEST_CASE("a missing program gets a command that CTest cannot find, in a folder that it can enter") {
  const ScratchFolder build;
  MissingPrograms missing(build.path(), "");
  const auto command = missing.command_for("not-built-yet", build.path().string(), build.path());
  const fs::path folder = missing.mirror_of(build.path());
  CHECK(fs::is_directory(folder));
  CHECK_FALSE(find_test_program(command.value(), folder, ""));
}

TEST_CASE("a test's program is the one with the system's suffix, even beside a script of its name") {
  const ScratchFolder build;
  const fs::path program = build.path() / ("tool" + program_suffix());
  write_file(build.path() / "tool", "");
  write_file(program, "");
  CHECK(fs::path(find_test_program("tool", build.path(), "").value()) == program);
}

}  // namespace interlock
