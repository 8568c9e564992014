#pragma once

// The routes of `warpmark serve`, as functions from a request to a response. No socket is involved,
// so tests call them directly.

#include <span>
#include <string>
#include <string_view>

#include "harness/feedback/reward.h"
#include "harness/service/batches.h"
#include "harness/service/metrics.h"
#include "harness/service/subjects.h"
#include "harness/service/turnstile.h"

namespace warpmark::service {

struct ServiceOptions {
  // Empty on loopback alone.
  std::string token;
  RewardOptions reward;
  QueueLimits queue;
  BatchLimits batches;
  std::size_t max_body_bytes = 8 << 20;
};

// The routes, with no socket in them.
class Service {
 public:
  struct Route {
    std::string_view method;
    // As OpenAPI writes it; each {name} stands for one segment.
    std::string_view path;
    Response (Service::*answer)(const Request&);
  };

  static std::span<const Route> routes();
  // The most requests that can be waiting at once.
  static int max_waiting(const ServiceOptions& options);

  Service(ServiceOptions options, Subjects subjects, Judges judges);

  // From any thread. Every failure becomes a response.
  Response respond(const Request& request);

  // From now on it takes no new work, and still finishes the rest and hands it out.
  void start_draining() { queue_.close(); }
  Gauges gauges();

 private:
  Response dispatch(const Request& request, const Route* route);

  Response health(const Request& request);
  Response metrics(const Request& request);
  Response openapi(const Request& request);
  Response device(const Request& request);
  Response problems(const Request& request);
  Response prompt(const Request& request);
  Response describe(const Request& request);
  Response evaluate(const Request& request);
  Response submit_batch(const Request& request);
  Response poll_batch(const Request& request);
  Response cancel_batch(const Request& request);

  ServiceOptions options_;
  Subjects subjects_;
  std::string openapi_;
  Metrics metrics_;
  Turnstile preparing_;
  Queue queue_;
  Batches batches_;
};

}  // namespace warpmark::service
