#include <array>
#include <future>
#include <utility>
//
#include <boost/asio/ip/tcp.hpp>

#include "catch.hpp"
#include "platform/machine.hpp"
#include "platform/ports.hpp"
#include "stage.hpp"
#include "supervise/attempt.hpp"

using namespace interlock;
using namespace interlock::testing;

namespace {

std::string read_to_end(const Handle& reader) {
  std::string all;
  std::array<char, 1000> block{};
  for (std::string_view bytes; !(bytes = read_some(reader, block)).empty();) {
    all += bytes;
  }
  return all;
}

}  // namespace

TEST_CASE("one wait covers hundreds of handles") {
  std::vector<Pipe> pipes(200);
  Poller poller;
  for (Pipe& pipe : pipes) {
    pipe = make_pipe();
    poller.add(pipe.reader);
  }
  const auto count_ready = [&] {
    return std::ranges::count_if(pipes, [&](const Pipe& pipe) { return poller.ready(pipe.reader); });
  };
  poller.wait(kMillisecond);
  CHECK(count_ready() == 0);
  auto waiting = std::async(std::launch::async, [&] { poller.wait(kNever); });
  CHECK(waiting.wait_for(std::chrono::milliseconds(300)) == std::future_status::timeout);
  write_some(pipes[150].writer, "x");
  waiting.get();
  CHECK(poller.ready(pipes[150].reader));
  CHECK(count_ready() == 1);
  pipes[199].writer = {};
  poller.wait(0);
  CHECK(count_ready() == 2);
}

TEST_CASE("a full pipe that does not block takes no more, and loses nothing") {
  Pipe pipe = make_pipe();
  stop_blocking(pipe.writer);
  const std::string block(std::size_t{1} << 20, 'x');
  std::size_t total = 0;
  while (const auto written = write_some(pipe.writer, block)) {
    total += written;
  }
  pipe.writer = {};
  CHECK(total > 0);
  CHECK(read_to_end(pipe.reader).size() == total);
}

TEST_CASE("a channel carries large messages and handles to another process") {
  Stage stage;
  stage.start(actor({"stay", stage.address()}));
  Actor job = stage.meet("job");
  const Strings parts{"text", "", std::string(std::size_t{1} << 20, '\0')};
  Pipe pipe = make_pipe();
  {
    Message message{parts};
    message.handles.push_back({2, std::move(pipe.writer)});
    job.line.send(message);
  }
  CHECK((job.line.receive().value().parts == parts));
  CHECK(read_to_end(pipe.reader) == "2text");
  CHECK(Channel::connect("interlock-nobody").closed());
}

TEST_CASE("a child can read its parent's command line and open files") {
  const Stage stage;
  const Strings inner = actor({"describe-parent", "a \"b\"\\", kForeignName});
  Strings outer = inner;
  outer.insert(outer.begin(), "run");
  const auto lines = split(stage.run(actor(outer)).output, "\n");
  CHECK(fs::equivalent(lines.at(1), inner[0]));
  CHECK(lines.at(2).ends_with("|" + join(outer, "|")));

  const std::ofstream open(stage.folder() / "LastDynamicAnalysis.tmp");
  const auto about_us = split(stage.run(inner).output, "\n");
  CHECK(about_us.at(0) == token_of(own_process()));
  CHECK(about_us.at(3).find("LastDynamicAnalysis.tmp") != std::string::npos);
}

TEST_CASE("what a supervisor leaves on purpose outlives it") {
  Stage stage;
  const ProcessId supervisor = stage.start(actor({"supervise", stage.address()}));
  Actor survivor = stage.meet("survivor");
  stage.meet("parent");
  CHECK(stage.finish(supervisor).code == 0);
  CHECK(survivor.answers());
  survivor.dismiss();
  CHECK(survivor.ends());
}

TEST_CASE("a job dies with its supervisor") {
  Stage stage;
  const ProcessId supervisor = stage.start(actor({"supervise", stage.address()}));
  Actor survivor = stage.meet("survivor");
  const Actor job = stage.meet("parent");
  kill_child(supervisor);
  CHECK(job.ends());
  survivor.dismiss();
  CHECK(survivor.ends());
}

TEST_CASE("a program's output ends with it, although its helper lives on") {
  Stage stage;
  Pipe output = make_pipe();
  Spawn request{actor({"leave-helper", stage.address()}), stage.environment, "", process_traits()};
  request.handles.push_back({1, std::move(output.writer)});
  const ProcessId starter = spawn(request);
  request.handles.clear();
  Actor helper = stage.meet("helper");
  CHECK(wait_for_child(starter).code == 0);
  REQUIRE(wait_readable(output.reader, kPatience));
  std::array<char, 1> byte{};
  CHECK(read_some(output.reader, byte).empty());
  CHECK(helper.answers());
}

TEST_CASE("an attempt logs and relays every byte") {
  constexpr std::size_t kBytes = 600000;
  Stage stage;
  const auto log = stage.folder() / "log";
  const Captured attempt = stage.run(actor({"attempt", log.string(), "0", "flood", std::to_string(kBytes)}));
  CHECK(attempt.status.code == static_cast<int>(AttemptEnd::Exited));
  REQUIRE(attempt.output.size() == kBytes);
  CHECK(attempt.output.substr(9, 6) == "\t\n\v\f\r\x0e");
  CHECK((attempt.output == stage.run(actor({"flood", std::to_string(kBytes)})).output));
  CHECK((read_file(log) == attempt.output));
}

TEST_CASE("an attempt that runs out of time is ended") {
  Stage stage;
  const auto log = (stage.folder() / "log").string();
  CHECK(stage.run(actor({"attempt", log, "0.2", "sleep"})).status.code ==
        static_cast<int>(AttemptEnd::TimedOut));
}

TEST_CASE("a loopback port accepts only while something listens") {
  boost::asio::io_context context;
  const boost::asio::ip::tcp::endpoint any_port(boost::asio::ip::address_v4::loopback(), 0);
  boost::asio::ip::tcp::acceptor server(context, any_port.protocol());
  server.bind(any_port);
  CHECK_FALSE(loopback_port_accepts(server.local_endpoint().port()));
  server.listen();
  CHECK(loopback_port_accepts(server.local_endpoint().port()));
}

TEST_CASE("a port that a server listens on is seen to be bound") {
  boost::asio::io_context context;
  const boost::asio::ip::tcp::acceptor server(context, {boost::asio::ip::address_v4::loopback(), 0});
  CHECK(ports_in_use()[server.local_endpoint().port()] == PortUse::Bound);
}
