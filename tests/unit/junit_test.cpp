#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "catch.hpp"
#include "evidence/junit_file.hpp"
#include "made_up_run.hpp"

using namespace interlock;
using namespace interlock::made_up;

namespace {

std::string junit_text(const RunRecord& run, const fs::path& folder = "missing") {
  std::ostringstream text;
  write_junit(text, run, folder);
  return text.str();
}

// Each case as "name:child,child".
Strings junit_outline(const RunRecord& run) {
  std::istringstream text(junit_text(run));
  boost::property_tree::ptree document;
  boost::property_tree::read_xml(text, document);
  Strings outline;
  for (const auto& [tag, element] : document.get_child("testsuites.testsuite")) {
    if (tag == "testcase") {
      Strings children;
      for (auto child = std::next(element.begin()); child != element.end(); ++child) {
        children.push_back(child->first);
      }
      outline.push_back(element.get<std::string>("<xmlattr>.name") + ":" + join(children, ","));
    }
  }
  return outline;
}

}  // namespace

TEST_CASE("a blocked job is skipped only if its cause is red in the same file") {
  const auto blocked_by = [](JobState cause) {
    return junit_outline(folded(plan({"a", "b"}), {started(0, 0),
                                                   ended(1, 0, cause),
                                                   {at(1), event::Settled{1, JobState::Blocked, "a", 0}},
                                                   finished(1)}));
  };
  CHECK(blocked_by(JobState::Failed) == Strings{"a:failure", "b:skipped"});
  CHECK(blocked_by(JobState::Errored) == Strings{"a:error", "b:skipped"});
  CHECK(blocked_by(JobState::Skipped) == Strings{"a:skipped", "b:error"});
}

TEST_CASE("a non-zero exit always shows in JUnit") {
  for (const auto ending : {event::Ending::Cancelled, event::Ending::Broken}) {
    CHECK(junit_outline(folded(plan({"a"}), {started(0, 0), ended(1, 0), finished(1, ending)})) ==
          Strings{"a:", "interlock run:error"});
  }
  CHECK(junit_outline(folded(plan({"a"}), {finished(1)})) == Strings{"a:error"});
}

TEST_CASE("earlier attempts are flaky or rerun failures") {
  auto planned = plan({"a"});
  const auto retried = [&](JobState last) {
    return junit_outline(folded(planned, {started(0, 0), ended(1, 0, JobState::Failed), started(1, 0, 2),
                                          ended(2, 0, last), finished(2)}));
  };
  CHECK(retried(JobState::Passed) == Strings{"a:flakyFailure"});
  CHECK(retried(JobState::Failed) == Strings{"a:failure,rerunFailure"});
  planned.fail_on_flaky = true;
  CHECK(retried(JobState::Passed) == Strings{"a:failure,flakyFailure"});
}

TEST_CASE("an earlier attempt's output is in stackTrace, where Jenkins reads it") {
  const ScratchFolder folder;
  fs::create_directory(folder.path() / "logs");
  write_file(folder.path() / log_name(0, "job", 1), "first try");
  for (const JobState last : {JobState::Passed, JobState::Failed}) {
    std::istringstream text(
        junit_text(folded(plan({"a"}), {started(0, 0), ended(1, 0, JobState::Failed), started(1, 0, 2),
                                        ended(2, 0, last), finished(2)}),
                   folder.path()));
    boost::property_tree::ptree document;
    boost::property_tree::read_xml(text, document);
    const auto& earlier = document.get_child("testsuites.testsuite.testcase").back().second;
    CHECK(earlier.get<std::string>("stackTrace") == "it went wrong\n\nfirst try");
    CHECK(earlier.data().empty());
  }
}

TEST_CASE("case names are unique") {
  CHECK(junit_outline(folded(plan({"a", "a #2", "a", "<\xff", "<\xfe"}), {finished(1)})) ==
        Strings{"a:error", "a #2:error", "a #3:error", "<\xef\xbf\xbd:error", "<\xef\xbf\xbd #2:error"});
}

TEST_CASE("output that XML cannot hold is made visible") {
  using namespace std::string_literals;
  const ScratchFolder folder;
  fs::create_directory(folder.path() / "logs");
  write_file(folder.path() / log_name(0, "job", 1), "\x1b[1m\0\xff\xef\xbf\xbe]]>\r\n"s);
  const auto run = folded(plan({"a"}), {started(0, 0), ended(1, 0, JobState::Failed), finished(1)});
  CHECK(
      contains(junit_text(run, folder.path()),
               "message=\"it went wrong\">it went wrong\n\n\\x1b[1m\\x00\xef\xbf\xbd\xef\xbf\xbd]]&gt;\n<"));
}

TEST_CASE("many loud failures share one budget") {
  constexpr std::size_t kJobs = 150;
  const ScratchFolder folder;
  fs::create_directory(folder.path() / "logs");
  RunRecord run(plan(Strings(kJobs, "loud")));
  for (std::size_t job = 0; job < kJobs; ++job) {
    write_file(folder.path() / log_name(job, "job", 1), "head" + std::string(100000, '"') + "tail");
    run.apply(started(0, job));
    run.apply(ended(0, job, JobState::Failed));
  }
  run.apply(finished(1));
  const auto text = junit_text(run, folder.path());
  CHECK(text.size() < std::size_t{9} << 20);
  CHECK(contains(text, "head&quot;"));
  CHECK(contains(text, "&quot;tail"));
}
