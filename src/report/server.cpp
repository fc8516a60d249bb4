#include "report/server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <memory>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "evidence/folder.hpp"
#include "evidence/log_file.hpp"
#include "platform/secure_random.hpp"
#include "report/live_queue.hpp"
#include "report/missing_reports.hpp"

namespace interlock {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;

constexpr auto kIdleLimit = std::chrono::seconds(30);
constexpr auto kTransferLimit = std::chrono::minutes(10);
constexpr unsigned kHttpVersion = 11;
constexpr const char* kPlainText = "text/plain; charset=utf-8";

// Tells the page that the run is live, which the queue of a stopped run cannot.
constexpr const char* kLiveHeader = "Interlock-Live";
// The ID of the build tree's latest run, by which a page learns that there is a newer one.
constexpr const char* kLatestHeader = "Interlock-Latest";

struct Site {
  ServedRuns runs;
  // "/<secret>/". It is in the path because a browser would send a cookie to every port of the host.
  std::string prefix;
  LiveQueue live_queue;
};

std::string new_secret_prefix() {
  std::array<unsigned char, 16> bytes{};
  fill_secure_random(bytes);
  std::string secret;
  boost::algorithm::hex_lower(bytes, std::back_inserter(secret));
  return "/" + secret + "/";
}

// It takes the same time wherever they differ, so that the secret cannot be found a digit at a time.
bool starts_with_secret(const std::string& target, const std::string& prefix) {
  if (target.size() < prefix.size()) {
    return false;
  }
  volatile int difference = 0;
  for (std::size_t at = 0; at < prefix.size(); ++at) {
    difference = difference | (target[at] ^ prefix[at]);
  }
  return difference == 0;
}

// A web page can point its own name at 127.0.0.1, but its requests then carry that name. Any port will do,
// so that a forwarded one works.
bool names_loopback(const std::string& host) {
  const auto colon = host.rfind(':');
  const bool has_port = colon != std::string::npos && parse_number<std::uint16_t>(host.substr(colon + 1));
  const auto name = lower_case(has_port ? host.substr(0, colon) : host);
  return name == "127.0.0.1" || name == "localhost" || name == "[::1]";
}

// Throws on a broken escape.
std::string percent_decoded(const std::string& text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '%') {
      decoded += boost::algorithm::unhex(text.substr(at + 1, 2)).at(0);
      at += 2;
    } else {
      decoded += text[at];
    }
  }
  return decoded;
}

// What a request names, if it lies in the folder once every link is followed. It need not exist.
std::optional<fs::path> requested_file(const fs::path& folder, const std::string& target) {
  try {
    const auto path = percent_decoded(target.substr(0, target.find('?')));
    if (!path.starts_with('/') || path.find("/.") != std::string::npos ||
        path.find('\0') != std::string::npos) {
      return std::nullopt;
    }
    auto file = fs::weakly_canonical(folder / (path == "/" ? kReportFile : path.substr(1)));
    const bool inside =
        std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
    return inside ? std::optional(std::move(file)) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

// The <id> of "?run=<id>", or nothing.
std::string requested_run(const std::string& target) {
  constexpr std::string_view kQuery = "?run=";
  const auto at = target.find(kQuery);
  return at == std::string::npos ? "" : target.substr(at + kQuery.size());
}

// The n of "bytes=-<n>", or 0. A server may ignore any other range, and send the whole file.
std::uint64_t requested_tail(const std::string& range) {
  constexpr std::string_view kSuffix = "bytes=-";
  constexpr std::uint64_t kLongest = 1U << 20U;
  const auto bytes =
      range.starts_with(kSuffix) ? parse_number<std::uint64_t>(range.substr(kSuffix.size())).value_or(0) : 0;
  return bytes <= kLongest ? bytes : 0;
}

// The last `bytes` of a file's first `size`: a log may have grown since it was measured.
http::response<http::string_body> tail_response(const fs::path& file, std::uint64_t size,
                                                std::uint64_t bytes) {
  std::string tail = read_log_part(file, size - bytes, bytes);
  if (tail.size() < bytes) {
    throw Error(fmt::format("cannot read {}", file.string()));
  }
  http::response<http::string_body> response(http::status::partial_content, kHttpVersion, std::move(tail));
  response.set(http::field::content_range, fmt::format("bytes {}-{}/{}", size - bytes, size - 1, size));
  return response;
}

// Only the report is ever a page: what a job wrote is shown as text.
const char* content_type(const fs::path& folder, const fs::path& file) {
  if (file == folder / kReportFile) {
    return "text/html; charset=utf-8";
  }
  return file.extension() == ".json" ? "application/json" : kPlainText;
}

// One request and its response.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, Site& site) : stream_(std::move(socket)), site_(site) {}

  void start() {
    stream_.expires_after(kIdleLimit);
    http::async_read_header(stream_, buffer_, parser_,
                            [self = shared_from_this()](beast::error_code error, std::size_t) {
                              if (!error) {
                                self->answer(self->parser_.get());
                              }
                            });
  }

 private:
  void answer(const http::request<http::empty_body>& request) {
    const std::string target(request.target());
    head_only_ = request.method() == http::verb::head;
    if (!names_loopback(std::string(request[http::field::host])) ||
        !starts_with_secret(target, site_.prefix)) {
      return refuse(http::status::forbidden, "Open the whole URL that interlock view printed.\n");
    }
    if (request.method() != http::verb::get && !head_only_) {
      return refuse(http::status::method_not_allowed);
    }
    site_.runs.look_for_newer();
    latest_run_ = printable(site_.runs.latest_id());
    const auto folder = site_.runs.folder_of(requested_run(target));
    const auto file = folder ? requested_file(*folder, target.substr(site_.prefix.size() - 1)) : std::nullopt;
    if (!folder || !file) {
      return refuse(http::status::not_found);
    }
    try {
      serve(*folder, *file, requested_tail(std::string(request[http::field::range])));
    } catch (const std::exception& error) {
      refuse(http::status::internal_server_error, printable(error.what()) + '\n');
    }
  }

  void serve(const fs::path& folder, const fs::path& file, std::uint64_t tail_bytes) {
    const char* type = content_type(folder, file);
    const bool live = is_live(folder);
    if (auto text = live ? std::nullopt : missing_report(folder, file)) {
      return reply(http::response<http::string_body>(http::status::ok, kHttpVersion, std::move(*text)), type);
    }
    if (auto text = live && file == folder / kQueueFile ? site_.live_queue.text_for(folder) : std::nullopt) {
      http::response<http::string_body> queue(http::status::ok, kHttpVersion, std::move(*text));
      queue.set(kLiveHeader, "true");
      return reply(std::move(queue), type);
    }
    beast::error_code error;
    http::response<http::file_body> response;
    if (std::error_code absent; fs::is_regular_file(file, absent)) {
      response.body().open(file.string().c_str(), beast::file_mode::scan, error);
    }
    if (!response.body().is_open()) {
      return refuse(http::status::not_found);
    }
    if (tail_bytes > 0 && tail_bytes < response.body().size()) {
      return reply(tail_response(file, response.body().size(), tail_bytes), type);
    }
    response.set(kLiveHeader, live ? "true" : "false");
    reply(std::move(response), type);
  }

  void refuse(http::status status, const std::string& text = "") {
    http::response<http::string_body> response(status, kHttpVersion, text);
    response.set(http::field::allow, "GET, HEAD");
    reply(std::move(response), kPlainText);
  }

  template <class Body>
  void reply(http::response<Body> response, const char* type) {
    response.set(http::field::content_type, type);
    response.prepare_payload();
    if (head_only_) {
      return send(http::response<http::empty_body>(response.base()));
    }
    send(std::move(response));
  }

  template <class Body>
  void send(http::response<Body> response) {
    response.keep_alive(false);
    response.set(http::field::cache_control, "no-store");
    response.set("X-Content-Type-Options", "nosniff");
    response.set("Cross-Origin-Resource-Policy", "same-origin");
    response.set("Referrer-Policy", "no-referrer");
    if (!latest_run_.empty()) {
      response.set(kLatestHeader, latest_run_);
    }
    auto kept = std::make_shared<http::response<Body>>(std::move(response));
    stream_.expires_after(kTransferLimit);
    http::async_write(stream_, *kept,
                      [self = shared_from_this(), kept](beast::error_code error, std::size_t) {
                        self->stream_.socket().shutdown(tcp::socket::shutdown_send, error);
                      });
  }

  beast::tcp_stream stream_;
  Site& site_;
  std::string latest_run_;  ///< Set only for a request that has the secret
  bool head_only_ = false;
  beast::flat_buffer buffer_;
  http::request_parser<http::empty_body> parser_;
};

void accept_next(tcp::acceptor& acceptor, asio::steady_timer& pause, Site& site) {
  acceptor.async_accept([&](beast::error_code error, tcp::socket socket) {
    if (!error) {
      std::make_shared<Exchange>(std::move(socket), site)->start();
    }
    // Out of descriptors, accepting would fail again at once.
    pause.expires_after(std::chrono::milliseconds(error ? 100 : 0));
    pause.async_wait([&](beast::error_code) { accept_next(acceptor, pause, site); });
  });
}

tcp::acceptor listen_on_loopback(asio::io_context& context, std::uint16_t port) {
  try {
    return {context, tcp::endpoint(asio::ip::address_v4::loopback(), port)};
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot listen on 127.0.0.1:{}: {}", port, error.code().message()));
  }
}

}  // namespace

void serve_evidence(ServedRuns runs, std::uint16_t port,
                    const std::function<void(const std::string&)>& listening) {
  Site site{std::move(runs), new_secret_prefix(), {}};
  asio::io_context context(1);
  auto acceptor = listen_on_loopback(context, port);
  asio::steady_timer pause(context);
  accept_next(acceptor, pause, site);
  listening(fmt::format("http://127.0.0.1:{}{}", acceptor.local_endpoint().port(), site.prefix));
  context.run();
}

}  // namespace interlock
