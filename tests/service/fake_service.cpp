#include "tests/service/fake_service.h"
#include "tests/support/processes.h"

namespace warpmark::service {
namespace {

ProblemDescription describe(const ProblemFile& /*problem*/, const Settings& settings) {
  const std::int64_t count = settings.dims.contains("N") ? settings.dims.at("N") : 8;
  return {.dims = {{"N", count}}, .inputs = {{"x", {count}, "float32"}}};
}

}  // namespace

FakeService::~FakeService() {
  hold_judge(false);
  server_.reset();
  service.reset();
}

void FakeService::start() {
  const Conditions conditions{.device = {"virtual", load_gpu_spec("H100")}};
  const ProblemTools tools{describe, [](const ProblemFile&, const Settings&, std::size_t) {
                             throw UsageError("the reference gives NaN");
                           }};
  service.emplace(options, Subjects(shared, conditions, tools, {.max_tensor_bytes = 1 << 20}),
                  Judges{.evaluate = [this](const JudgeRequest& task) { return judge(task); },
                         .abandon = [] {},
                         .devices = {conditions.device}});
  server_.emplace(ListeningOptions{.max_body_bytes = options.max_body_bytes,
                                   .max_connections = options.queue.max_evaluations + 4});
  server_->start([this](const Request& request) { return service->respond(request); });
  port = port_of(server_->url());
}

Verdict FakeService::judge(const JudgeRequest& task) {
  std::unique_lock lock(mutex_);
  seen_.push_back({*task.problem, task.answer, task.settings});
  released_.wait(lock, [&] { return !is_held_; });
  if (task.answer.find("faulty") != std::string::npos) throw UsageError("the problem is faulty");
  if (task.answer.find("wrong") != std::string::npos) return {Status::wrong_output, "It differs."};
  return {.status = Status::correct,
          .timing = Timing{.reference_samples_us = {200},
                           .answer_samples_us = {100},
                           .own_kernel_share = 1,
                           .estimated_interval = Interval{2, 2}},
          .printed = task.answer};
}

void FakeService::hold_judge(bool is_held) {
  const std::scoped_lock lock(mutex_);
  is_held_ = is_held;
  released_.notify_all();
}

std::vector<FakeService::Seen> FakeService::seen() {
  const std::scoped_lock lock(mutex_);
  return seen_;
}

Json FakeService::ask(const std::string& answer, const Json& more) {
  Json body = {{"problem", "1/19"}, {"answer", answer}, {"is_code", true}};
  body.update(more);
  return body;
}

Connection FakeService::send(const Json& evaluation) const {
  return {port, http_request("POST", "/v1/evaluate", evaluation.dump())};
}

Reply FakeService::call(const std::string& method, const std::string& path, const std::string& body,
                        const std::string& headers) const {
  return Connection(port, http_request(method, path, body, headers)).reply();
}

Reply FakeService::submit(int count) const {
  Json requests = Json::array();
  for (int i = 0; i < count; ++i) requests.push_back(ask(std::to_string(i)));
  return call("POST", "/v1/batches", Json{{"requests", requests}}.dump());
}

bool FakeService::holds_soon(int evaluations) {
  return soon([&] { return service->gauges().queued == evaluations; });
}

}  // namespace warpmark::service
