#include "platform/files.hpp"

#include <future>

#include "catch.hpp"
#include "evidence/journal.hpp"
#include "stage.hpp"

using namespace interlock;
using namespace interlock::testing;

TEST_CASE("a narrow path is UTF-8") {
  const fs::path path(std::string{kForeignName});
  CHECK((path.u32string() == U"grüße 日本 🔒"));
  CHECK(path.string() == kForeignName);
}

TEST_CASE("a file is replaced although a reader has it open for a moment") {
  const Stage stage;
  const auto path = stage.folder() / "snapshot";
  write_file(path, "old");
  std::ifstream reader(path);
  auto replacing = std::async(std::launch::async, [&] { write_file(path, "new"); });
  replacing.wait_for(std::chrono::milliseconds(50));
  std::string seen;
  reader >> seen;
  reader.close();
  replacing.get();
  CHECK(seen == "old");
  CHECK(read_file(path) == "new");
}

TEST_CASE("a folder link can be pointed elsewhere, and removing it spares the folder") {
  const Stage stage;
  const auto link = stage.folder() / "latest";
  fs::create_directory(stage.folder() / kForeignName);
  write_file(stage.folder() / kForeignName / "file", "kept");
  point_folder_link(link, "first");
  point_folder_link(link, kForeignName);
  CHECK(read_folder_link(link).string() == kForeignName);
  CHECK(read_folder_link(stage.folder()).empty());
  CHECK(read_folder_link(stage.folder() / kForeignName / "file").empty());
  fs::remove_all(link);
  CHECK(read_folder_link(link).empty());
  CHECK(read_file(stage.folder() / kForeignName / "file") == "kept");
}

TEST_CASE("a journal's reader goes on after it has met the end") {
  const Stage stage;
  Journal journal(stage.folder() / "journal");
  JournalReader reader(stage.folder() / "journal");
  for (const Micros at : {1, 2}) {
    CHECK_FALSE(reader.next());
    journal.append({at, event::Requested{0}});
    CHECK(reader.next().value().at == at);
  }
}
