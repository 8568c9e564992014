#include "tests/support/chat_server.h"

#include <arpa/inet.h>
#include <httplib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "core/support/errors.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

// A connection holds its thread for as long as the client keeps it open, so a pool would make the
// others wait.
class ThreadForEachConnection final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> serve) override {
    threads_.emplace_back(std::move(serve));
    return true;
  }
  void shutdown() override { threads_.clear(); }

 private:
  std::vector<std::jthread> threads_;
};

std::string loopback_url(int port) { return "http://127.0.0.1:" + std::to_string(port) + "/v1"; }

ChatServer::Handler play(std::vector<ChatResponse> script) {
  return [script = std::move(script), served = std::make_shared<std::atomic<std::size_t>>()](
             const ChatRequest&) { return script.at(std::min((*served)++, script.size() - 1)); };
}

void send_stream(const ChatResponse& response, httplib::Response& wire) {
  wire.set_chunked_content_provider(
      "text/event-stream", [response](std::size_t sent_bytes, httplib::DataSink& sink) {
        const std::size_t end = response.body.size() / (response.breaks_off ? 2 : 1);
        if (sent_bytes < end) {
          return sink.write(response.body.data() + sent_bytes,
                            std::min(response.chunk_bytes, end - sent_bytes));
        }
        if (response.stalls) {
          std::this_thread::sleep_for(std::chrono::milliseconds(5));
          return sink.is_writable();
        }
        if (!response.breaks_off) sink.done();
        return !response.breaks_off;
      });
}

void send_response(const ChatResponse& response, httplib::Response& wire) {
  wire.status = response.status;
  for (const auto& [name, value] : response.headers) wire.set_header(name, value);
  if (response.chunk_bytes > 0) return send_stream(response, wire);
  if (!response.breaks_off) {
    wire.set_content(response.body, "application/json");
    return;
  }
  wire.set_content_provider(
      response.body.size(), "application/json",
      [body = response.body](std::size_t, std::size_t, httplib::DataSink& sink) {
        sink.write(body.data(), body.size() / 2);
        return false;
      });
}

}  // namespace

std::string ChatRequest::prompt() const {
  return Json::parse(body).at("messages").back().at("content");
}

ChatResponse chat_completion(const std::string& text, const std::string& finish_reason) {
  const Json choice = {{"index", 0},
                       {"message", {{"role", "assistant"}, {"content", text}}},
                       {"finish_reason", finish_reason}};
  return {.body = dump_json({{"object", "chat.completion"},
                             {"choices", Json::array({choice})},
                             {"usage", {{"prompt_tokens", 11}, {"completion_tokens", 7}}}})};
}

ChatResponse chat_error(int status, const std::string& message, const std::string& code) {
  const Json error = {{"message", message}, {"code", code.empty() ? Json() : Json(code)}};
  return {.status = status, .body = dump_json({{"error", error}})};
}

struct ChatServer::State {
  httplib::Server server;
  int port = 0;
  std::mutex mutex;
  std::vector<ChatRequest> requests;
  std::jthread listener;
};

ChatServer::ChatServer(Handler handler) : state_(std::make_unique<State>()) {
  const auto serve = [state = state_.get(), handler = std::move(handler)](
                         const httplib::Request& wire, httplib::Response& response) {
    ChatRequest request{.path = wire.path,
                        .body = wire.body,
                        .target = wire.target,
                        .client_port = wire.remote_port};
    for (const auto& [name, value] : wire.headers) request.headers[to_lower(name)] = value;
    {
      const std::scoped_lock lock(state->mutex);
      state->requests.push_back(request);
    }
    send_response(handler(request), response);
  };
  state_->server.Get(".*", serve).Post(".*", serve);
  state_->server.new_task_queue = [] { return new ThreadForEachConnection; };
  state_->server.set_tcp_nodelay(true);
  // httplib's default, SO_REUSEPORT, could give two tests the same port.
  state_->server.set_socket_options([](auto /*socket*/) {});
  state_->port = state_->server.bind_to_any_port("127.0.0.1");
  if (state_->port < 0) throw_errno("cannot bind a loopback port");
  state_->listener = std::jthread([state = state_.get()] { state->server.listen_after_bind(); });
  // stop() does nothing to a server that has not started yet.
  state_->server.wait_until_ready();
}

ChatServer::ChatServer(std::vector<ChatResponse> script) : ChatServer(play(std::move(script))) {}

ChatServer::~ChatServer() { state_->server.stop(); }

std::string ChatServer::base_url() const { return loopback_url(state_->port); }

std::vector<ChatRequest> ChatServer::requests() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->requests;
}

RefusingPort::RefusingPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  if (socket_ < 0) throw_errno("cannot open a socket");
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(socket_, generic, size) != 0 || getsockname(socket_, generic, &size) != 0) {
    close(socket_);
    throw_errno("cannot bind a loopback port");
  }
  port_ = ntohs(address.sin_port);
}

RefusingPort::~RefusingPort() { close(socket_); }

std::string RefusingPort::base_url() const { return loopback_url(port_); }

}  // namespace warpmark
