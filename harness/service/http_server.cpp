#include "harness/service/http_server.h"

#include <fmt/format.h>
#include <httplib.h>

#include "core/support/errors.h"
#include "core/support/text.h"

namespace warpmark::service {
namespace {

// Most clients send all of a body before they read, and would see a reset in place of the 413.
constexpr std::size_t max_discarded_bytes = std::size_t{256} << 20;
constexpr int max_silence_s = 10;

// A connection holds its thread until its verdict, so a small pool would make /healthz wait too.
class ThreadForEachConnection final : public httplib::TaskQueue {
 public:
  explicit ThreadForEachConnection(int limit) : limit_(limit) {}

  bool enqueue(std::function<void()> serve) override {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return threads_ < limit_; });
    try {
      std::thread([this, serve = std::move(serve)] {
        serve();
        const std::scoped_lock ending(mutex_);
        --threads_;
        ended_.notify_one();
      }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++threads_;
    return true;
  }

  void shutdown() override {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return threads_ == 0; });
  }

 private:
  int limit_;
  int threads_ = 0;
  std::mutex mutex_;
  std::condition_variable ended_;
};

// Hands every request to one function, which alone decides whether the body is read. httplib's
// own routing would read it first, or match the path with a regex that recurses on each byte.
class Server final : public httplib::Server {
 public:
  Server(std::size_t max_body_bytes, const HttpServer::Handler& handler)
      : max_body_bytes_(max_body_bytes), handler_(handler) {
    set_pre_routing_handler([this](const httplib::Request& wire, httplib::Response& response) {
      if (wire.method == "POST" && wire.path.size() <= max_path_bytes) {
        return HandlerResponse::Unhandled;
      }
      answer(wire, response, [] { return std::string(); });
      return HandlerResponse::Handled;
    });
    Post(R"([\s\S]*)", [this](const httplib::Request& wire, httplib::Response& response,
                              const httplib::ContentReader& reader) {
      answer(wire, response, [&] { return read_body(wire, reader); });
    });
    set_error_handler([](const httplib::Request&, httplib::Response& response) {
      if (!response.body.empty()) return;
      response.set_content(R"({"error":"the request is not valid HTTP"})", "application/json");
    });
  }

 private:
  static constexpr std::size_t max_path_bytes = 256;

  std::string read_body(const httplib::Request& wire, const httplib::ContentReader& reader) const {
    if (wire.is_multipart_form_data() || wire.has_header("Content-Encoding")) {
      throw Refusal(http::unsupported_media_type, "the body must be plain JSON");
    }
    std::string body;
    bool fits = wire.get_header_value_u64("Content-Length") <= max_body_bytes_;
    const bool is_whole = fits && reader([&](const char* bytes, std::size_t count) {
                            fits = fits && body.size() + count <= max_body_bytes_;
                            if (fits) body.append(bytes, count);
                            return true;
                          });
    if (!fits) {
      throw Refusal(http::too_large, fmt::format("the body is over {} bytes", max_body_bytes_));
    }
    if (!is_whole) throw Refusal(http::bad_request, "the body broke off");
    return body;
  }

  void answer(const httplib::Request& wire, httplib::Response& sent,
              std::function<std::string()> read) const {
    Request request{.method = wire.method,
                    .path = wire.path,
                    .query = {wire.params.begin(), wire.params.end()},
                    .read_body = std::move(read),
                    .has_client_left = wire.is_connection_closed};
    for (const auto& [name, value] : wire.headers) {
      const auto [header, is_first] = request.headers.emplace(to_lower(name), value);
      if (!is_first) header->second += ", " + value;
    }
    Response response = handler_(request);
    sent.status = response.status;
    for (const auto& [name, value] : response.headers) sent.set_header(name, value);
    sent.set_content(std::move(response.body), response.content_type);
  }

  std::size_t max_body_bytes_;
  const HttpServer::Handler& handler_;
};

}  // namespace

struct HttpServer::State {
  explicit State(const ListeningOptions& wanted)
      : options(wanted), server(wanted.max_body_bytes, handler) {}

  ListeningOptions options;
  Handler handler;
  Server server;
  std::jthread listener;
};

HttpServer::HttpServer(const ListeningOptions& options) : state_(std::make_unique<State>(options)) {
  Server& server = state_->server;
  server.new_task_queue = [limit = options.max_connections] {
    return new ThreadForEachConnection(limit);
  };
  // An idle connection then holds no thread, and what follows a refused request is never taken
  // for another one, which would lack the Origin that a browser put on the first.
  server.set_keep_alive_max_count(1);
  server.set_payload_max_length(std::max(max_discarded_bytes, 2 * options.max_body_bytes));
  server.set_read_timeout(max_silence_s);
  server.set_write_timeout(max_silence_s);
  server.set_tcp_nodelay(true);
  // httplib's default, SO_REUSEPORT, would let a second server share the port unnoticed.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  errno = 0;
  int& port = state_->options.port;
  if (port == 0) {
    port = server.bind_to_any_port(options.host);
  } else if (!server.bind_to_port(options.host, port)) {
    port = -1;
  }
  if (port >= 0) return;
  const bool is_known = errno == EADDRINUSE || errno == EADDRNOTAVAIL || errno == EACCES;
  throw UsageError(fmt::format("cannot listen on {}, port {}{}; choose another --host or --port",
                               options.host, options.port,
                               is_known ? ": " + std::generic_category().message(errno) : ""));
}

HttpServer::~HttpServer() { stop(); }

void HttpServer::stop() {
  if (!state_->listener.joinable()) return;
  state_->server.stop();
  state_->listener.join();
}

void HttpServer::start(Handler handler) {
  state_->handler = std::move(handler);
  state_->listener = std::jthread([state = state_.get()] { state->server.listen_after_bind(); });
  // stop() does nothing to a server that has not started yet.
  state_->server.wait_until_ready();
}

bool HttpServer::is_listening() const { return state_->server.is_running(); }

std::string HttpServer::url() const {
  const std::string& host = state_->options.host;
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return fmt::format("http://{}:{}", is_ipv6 ? "[" + host + "]" : host, state_->options.port);
}

}  // namespace warpmark::service
