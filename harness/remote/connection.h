#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/support/errors.h"
#include "harness/arguments/remote_options.h"
#include "providers/http/http_loop.h"
#include "providers/keys/api_key.h"

namespace warpmark {

// The server will not do this request, but may do others.
class RemoteRefusal : public UsageError {
 public:
  RemoteRefusal(int http_status, const std::string& message)
      : UsageError(message), http_status_(http_status) {}

  int http_status() const { return http_status_; }

 private:
  int http_status_;
};

// Requests to one `warpmark serve`, tried again while it is busy or away. Judging has no effect
// but its verdict, so any request may be repeated. Threads may call at once.
class RemoteConnection {
 public:
  using Warn = std::function<void(const std::string&)>;

  // Sends nothing. Throws UsageError for a bad URL, token or .env file.
  RemoteConnection(const RemoteOptions& options, Warn warn);

  const std::string& url() const { return url_; }

  // GETs `path` if `body` is null, and otherwise POSTs. Gives a JSON object.
  // Throws RemoteRefusal; UsageError if the first call shows a wrong URL or token; and
  // std::runtime_error for the rest. Once the server is lost, every call throws at once.
  nlohmann::json call(const std::string& path, const nlohmann::json& body, double timeout_s);

  // The calls under way, and all later ones, throw `reason`. The first reason stays.
  void close(const std::string& reason);
  // Empty while it is open.
  std::string why_closed() const;

 private:
  struct Response;
  struct Failures;

  Response exchange(const HttpRequest& request);
  nlohmann::json accept(const Response& response);
  void wait_for_room(const Response& response, Failures& failures);
  void wait_for_return(const Response& response, Failures& failures);
  // Throws as soon as the connection is closed.
  void sleep_for(double seconds);
  [[noreturn]] void give_up(const std::string& reason);
  std::string complaint_of(const Response& response) const;

  std::string url_;
  double patience_s_;
  ApiKey token_;
  Warn warn_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::string why_closed_;
  std::uint64_t answers_ = 0;
  bool has_reported_queue_ = false;
  bool has_reported_outage_ = false;
  // Last, so that its thread ends before what it uses does.
  HttpLoop loop_;
};

}  // namespace warpmark
