#include "providers/server_provider.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/support/lists.h"
#include "core/support/text.h"
#include "providers/formats/response_reader.h"
#include "providers/http/retry.h"
#include "providers/http/server_json.h"

namespace warpmark {
namespace {

using Kind = ServerError::Kind;
using JobId = std::uint64_t;

constexpr std::size_t max_detail_bytes = 300;
constexpr double min_default_stall_timeout_s = 600;
// Rough figures for the rate limit, which each reply's own counts then correct.
constexpr double bytes_per_token = 4;
constexpr std::int64_t first_guess_completion_tokens = 2048;

std::string one_line(std::string_view text) {
  std::string line = truncate_text(trim(text), max_detail_bytes);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return printable(line);
}

double estimate_tokens(std::size_t bytes) { return static_cast<double>(bytes) / bytes_per_token; }

// Of a try that gave no reply. A model may reason unseen, and go on after the connection is gone.
bool may_be_billed(const HttpHead& head, const std::optional<TransportFailure>& failure) {
  // A gateway that has stopped waiting for the model.
  if (head.status >= 300) return head.status == 504 || head.status == 524;
  return !failure || failure->kind != TransportFailure::Kind::unreachable;
}

// A try that is on the wire.
struct Try {
  ResponseReader reader;
  // How many times the request's form had changed when this was sent.
  int revision = 0;
  std::vector<std::string> dropped_options;
  double estimated_tokens = 0;
};

struct PendingRequest {
  std::string prompt;
  Provider::Completion done;
  std::function<bool()> on_lost_reply;
  RetryHistory history;
  std::optional<Try> current;
  bool is_withdrawn = false;
};

// Takes each of a model's requests through its tries. For the loop's thread only. Timers and the
// endpoint's queue may outlast a job, so they hold its id.
class Jobs : public std::enable_shared_from_this<Jobs> {
 public:
  Jobs(ServedModel model, HttpLoop& loop, Endpoint& endpoint)
      : model_(std::move(model)), loop_(loop), endpoint_(endpoint) {
    const auto limit = model_.options.generation.max_tokens;
    usual_completion_tokens_ = static_cast<double>(limit.value_or(first_guess_completion_tokens));
  }

  void add(PendingRequest job) {
    if (stop_) return job.done(*stop_);
    jobs_.emplace(++last_id_, std::move(job));
    enqueue(last_id_, false);
  }

  void withdraw() {
    std::vector<JobId> waiting;
    for (auto& [id, job] : jobs_) {
      job.is_withdrawn = true;
      if (!job.current) waiting.push_back(id);
    }
    for (const JobId id : waiting) complete(id, withdrawal());
  }

  void close() {
    loop_.cancel_transfers_of(this);
    jobs_.clear();
  }

 private:
  void enqueue(JobId id, bool is_retry) {
    endpoint_.enqueue([self = shared_from_this(), id] { return self->send(id); }, is_retry);
  }

  std::optional<double> send(JobId id) {
    const auto found = jobs_.find(id);
    if (found == jobs_.end()) return std::nullopt;
    PendingRequest& job = found->second;
    job.current = {ResponseReader(*model_.format), revision_, model_.request.dropped_options,
                   estimate_tokens(job.prompt.size()) + usual_completion_tokens_};
    ResponseReader& reader = job.current->reader;
    loop_.start(this, http_request(job.prompt),
                {.on_body =
                     [this, &reader](std::string_view bytes) {
                       const Appetite appetite = reader.feed(bytes);
                       if (reader.has_content()) endpoint_.health.note_answer();
                       return appetite;
                     },
                 .on_end = [this, id](auto& head, auto& failure) { end_try(id, head, failure); }});
    return job.current->estimated_tokens;
  }

  HttpRequest http_request(const std::string& prompt) const {
    Json body = model_.request.body;
    model_.format->add_prompt(body, prompt);
    const ProviderOptions& options = model_.options;
    HttpRequest request{.url = model_.urls.front(),
                        .headers = model_.format->headers(model_.key.value()),
                        .body = dump_json(body),
                        .timeout_s = options.request_timeout_s,
                        .stall_timeout_s = options.stall_timeout_s.value_or(
                            std::max(options.request_timeout_s / 3, min_default_stall_timeout_s))};
    request.headers.emplace_back("Content-Type: application/json");
    return request;
  }

  void end_try(JobId id, const HttpHead& head, const std::optional<TransportFailure>& failure) {
    PendingRequest& job = jobs_.at(id);
    Try ended = *std::exchange(job.current, std::nullopt);
    const bool was_charged = ended.reader.has_content();
    auto outcome = ended.reader.finish(head, failure);
    double used_tokens = was_charged ? ended.estimated_tokens : 0;
    if (auto* reply = std::get_if<ModelReply>(&outcome)) {
      endpoint_.health.note_answer();
      used_tokens = count_tokens(job.prompt, *reply);
      reply->dropped_options = std::move(ended.dropped_options);
      complete(id, redacted(std::move(*reply)));
    } else {
      auto& error = std::get<ServerError>(outcome);
      const bool is_lost = may_be_billed(head, failure) && job.on_lost_reply;
      if (is_lost && !job.on_lost_reply()) {
        give_up(id, {describe(error) + "; another try could pass the limit on cost"});
      } else {
        fail_try(id, error, ended.revision, was_charged);
      }
    }
    // Last, as it may send more, which a failure may have ruled out.
    endpoint_.settle(used_tokens - ended.estimated_tokens);
  }

  double count_tokens(const std::string& prompt, const ModelReply& reply) {
    const auto count = [](std::optional<std::int64_t> tokens, std::size_t bytes) {
      return tokens ? static_cast<double>(*tokens) : estimate_tokens(bytes);
    };
    const double completion =
        count(reply.completion_tokens, reply.text.size() + reply.reasoning.size());
    usual_completion_tokens_ += (completion - usual_completion_tokens_) / ++replies_;
    return count(reply.prompt_tokens, prompt.size()) + completion;
  }

  void fail_try(JobId id, ServerError& error, int revision, bool was_charged) {
    // Many requests in flight meet the same refusal, and the first has already dealt with it.
    const bool may_be_dealt_with =
        revision != revision_ &&
        (error.status == 400 || error.status == 422 || error.kind == Kind::not_found);
    if (may_be_dealt_with || revise_request(error)) return retry(id, 0);
    if (error.kind == Kind::rejected && model_.request.is_blamed_by(error)) {
      error.kind = Kind::fatal;
      error.summary = "the model refuses one of the generation options";
    }

    const auto now = HttpClock::now();
    const RetryPolicy& policy = model_.options.retry;
    const RetryDecision decision =
        decide_retry(policy, error, was_charged, now, jobs_.at(id).history, endpoint_.health);
    if (!decision.wait_s) {
      return give_up(id, {describe(error) + decision.remark, decision.stops_run});
    }
    if (error.status == 429 && error.retry_after_s) {
      endpoint_.rate_limit.pause_until(now + to_duration(*error.retry_after_s));
    }
    if (decision.reports_outage) {
      model_.warn(fmt::format("{}: {}; trying again for up to {:.0f} s", model_.name,
                              describe(error), policy.max_outage_s));
    }
    retry(id, *decision.wait_s);
  }

  bool revise_request(const ServerError& error) {
    if (error.kind == Kind::not_found) {
      if (model_.urls.size() == 1 || mentions(to_lower(error.detail), {"model ", "model:"})) {
        return false;
      }
      model_.urls.erase(model_.urls.begin());
    } else if (error.kind == Kind::rejected || error.kind == Kind::fatal) {
      const auto change = model_.request.adapt_to(error);
      if (!change) return false;
      model_.warn(fmt::format("{} {} ({})", model_.name, *change, detail_of(error)));
    } else {
      return false;
    }
    ++revision_;
    return true;
  }

  void retry(JobId id, double wait_s) {
    if (jobs_.at(id).is_withdrawn) return complete(id, withdrawal());
    loop_.run_at(HttpClock::now() + to_duration(wait_s),
                 [self = shared_from_this(), id] { self->enqueue(id, true); });
  }

  void give_up(JobId id, const ProviderFailure& failure) {
    complete(id, failure);
    if (!failure.stops_run || stop_) return;
    stop_ = {.message = failure.message, .stops_run = true, .was_withdrawn = true};
    withdraw();
  }

  void complete(JobId id, ProviderResult result) {
    jobs_.extract(id).mapped().done(std::move(result));
  }

  ProviderFailure withdrawal() const {
    return stop_.value_or(
        ProviderFailure{.message = "the request was withdrawn", .was_withdrawn = true});
  }

  template <class Received>
  Received redacted(Received received) const {
    for (const ApiKey& key : model_.body_keys) received = key.redact(std::move(received));
    return model_.key.redact(std::move(received));
  }

  // Redacting comes first, or the cut could leave half a key.
  std::string detail_of(const ServerError& error) const { return one_line(redacted(error.detail)); }

  std::string describe(const ServerError& error) const {
    std::string message = error.summary;
    if (error.kind == Kind::bad_key) message += "; check " + model_.key.variable();
    const std::string detail = detail_of(error);
    return detail.empty() ? message : message + ": " + detail;
  }

  ServedModel model_;
  HttpLoop& loop_;
  Endpoint& endpoint_;
  std::map<JobId, PendingRequest> jobs_;
  JobId last_id_ = 0;
  int revision_ = 0;
  double usual_completion_tokens_ = 0;
  double replies_ = 0;
  // What every request gets once the run is stopped.
  std::optional<ProviderFailure> stop_;
};

class ServerProvider final : public Provider {
 public:
  ServerProvider(ServedModel model, HttpLoop& loop, Endpoint& endpoint)
      : loop_(loop), jobs_(std::make_shared<Jobs>(std::move(model), loop, endpoint)) {}

  ~ServerProvider() override {
    loop_.post_and_wait([jobs = jobs_] { jobs->close(); });
  }

  void submit(ModelRequest request, Completion done) override {
    loop_.post([jobs = jobs_, job = PendingRequest{std::move(request.prompt), std::move(done),
                                                   std::move(request.on_lost_reply)}]() mutable {
      jobs->add(std::move(job));
    });
  }

  void withdraw() override {
    loop_.post_and_wait([jobs = jobs_] { jobs->withdraw(); });
  }

 private:
  HttpLoop& loop_;
  std::shared_ptr<Jobs> jobs_;
};

}  // namespace

std::unique_ptr<Provider> make_server_provider(ServedModel model, HttpLoop& loop,
                                               Endpoint& endpoint) {
  loop.post([&endpoint, options = model.options] {
    endpoint.rate_limit.tighten(options.requests_per_minute, options.tokens_per_minute);
  });
  return std::make_unique<ServerProvider>(std::move(model), loop, endpoint);
}

}  // namespace warpmark
