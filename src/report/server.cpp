#include "report/server.hpp"

#include <fmt/core.h>

#include <algorithm>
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

namespace interlock {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;

constexpr auto kIdleLimit = std::chrono::seconds(30);
constexpr auto kTransferLimit = std::chrono::minutes(10);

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

// The regular file that a request names, if it lies in the folder once every link is followed.
std::optional<fs::path> requested_file(const fs::path& folder, const std::string& target) {
  try {
    const auto path = percent_decoded(target.substr(0, target.find('?')));
    if (!path.starts_with('/') || path.find("/.") != std::string::npos ||
        path.find('\0') != std::string::npos) {
      return std::nullopt;
    }
    auto file = fs::canonical(folder / (path == "/" ? kReportFile : path.substr(1)));
    const bool inside =
        std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
    return inside && fs::is_regular_file(file) ? std::optional(std::move(file)) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

// Only the report is ever a page: what a job wrote is shown as text.
const char* content_type(const fs::path& folder, const fs::path& file) {
  if (file == folder / kReportFile) {
    return "text/html; charset=utf-8";
  }
  return file.extension() == ".json" ? "application/json" : "text/plain; charset=utf-8";
}

// One request and its response.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, const fs::path& folder) : stream_(std::move(socket)), folder_(folder) {}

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
    if (!names_loopback(std::string(request[http::field::host]))) {
      return refuse(http::status::forbidden);
    }
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      return refuse(http::status::method_not_allowed);
    }
    const auto file = requested_file(folder_, std::string(request.target()));
    beast::error_code error;
    http::response<http::file_body> response;
    if (file) {
      response.body().open(file->string().c_str(), beast::file_mode::scan, error);
    }
    if (!file || error) {
      return refuse(http::status::not_found);
    }
    response.set(http::field::content_type, content_type(folder_, *file));
    response.prepare_payload();
    if (request.method() == http::verb::head) {
      return send(http::response<http::empty_body>(response.base()));
    }
    send(std::move(response));
  }

  void refuse(http::status status) {
    http::response<http::empty_body> response;
    response.result(status);
    response.set(http::field::allow, "GET, HEAD");
    response.prepare_payload();
    send(std::move(response));
  }

  template <class Body>
  void send(http::response<Body> response) {
    response.keep_alive(false);
    response.set(http::field::cache_control, "no-store");
    response.set("X-Content-Type-Options", "nosniff");
    response.set("Cross-Origin-Resource-Policy", "same-origin");
    auto kept = std::make_shared<http::response<Body>>(std::move(response));
    stream_.expires_after(kTransferLimit);
    http::async_write(stream_, *kept,
                      [self = shared_from_this(), kept](beast::error_code error, std::size_t) {
                        self->stream_.socket().shutdown(tcp::socket::shutdown_send, error);
                      });
  }

  beast::tcp_stream stream_;
  const fs::path& folder_;
  beast::flat_buffer buffer_;
  http::request_parser<http::empty_body> parser_;
};

void accept_next(tcp::acceptor& acceptor, asio::steady_timer& pause, const fs::path& folder) {
  acceptor.async_accept([&](beast::error_code error, tcp::socket socket) {
    if (!error) {
      std::make_shared<Exchange>(std::move(socket), folder)->start();
    }
    // Out of descriptors, accepting would fail again at once.
    pause.expires_after(std::chrono::milliseconds(error ? 100 : 0));
    pause.async_wait([&](beast::error_code) { accept_next(acceptor, pause, folder); });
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

void serve_evidence(const fs::path& folder, std::uint16_t port,
                    const std::function<void(const std::string&)>& listening) {
  const auto root = fs::canonical(folder);
  asio::io_context context(1);
  auto acceptor = listen_on_loopback(context, port);
  asio::steady_timer pause(context);
  accept_next(acceptor, pause, root);
  listening(fmt::format("http://127.0.0.1:{}/", acceptor.local_endpoint().port()));
  context.run();
}

}  // namespace interlock
