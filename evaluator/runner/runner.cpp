#include "evaluator/runner/runner.h"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

#include "core/support/text.h"
#include "device/operators/operator_observer.h"
#include "device/runtime/answer_runtime.h"
#include "evaluator/answer/language.h"
#include "evaluator/runner/estimated_timing.h"
#include "evaluator/runner/laid_out.h"
#include "evaluator/runner/probe_runner.h"
#include "evaluator/runner/runner_confinement.h"
#include "evaluator/runner/tensor_exchange.h"
#include "evaluator/runner/time_budget.h"
#include "evaluator/runner/token_rule.h"
#include "evaluator/runner/warm_up.h"
#include "profiler/call_start.h"
#include "profiler/hardware_counters.h"
#include "profiler/timer.h"
#include "reference/loaded_problem.h"

namespace warpmark {
namespace {

Json failure(const Verdict& verdict) { return {{"failure", verdict}}; }

Json failure(Status status, const std::string& message) {
  return failure(Verdict{status, message});
}

Json failure(const DeviceError& error) {
  Json reply = failure(verdict_of(error));
  reply["host_code_offsets"] = error.host_code_offsets;
  reply["host_library"] = error.host_library;
  return reply;
}

class Runner {
 public:
  Runner(const Settings& settings, LoadedAnswer& answer, const RunnerPlan& plan)
      : protocol_(settings.protocol),
        next_huge_byte_(plan.will_be_timed ? 1 : 0),
        coarsens_halves_(plan.coarsens_halves),
        answer_(answer),
        device_(open_device(settings)),
        runtime_(*device_),
        timer_(make_timer(*device_, TimingSource::cupti,
                          conditions_for(device_->gpu(), protocol_, plan.is_python))),
        cache_(*device_, plan.will_be_timed && is_on_card() && flushes_cache(protocol_)) {
    if (protocol_ == Protocol::strict) no_poison_ = runtime_.poison_shared_memory_too();
    if (plan.is_probe) probe_.emplace(*device_, *timer_, plan.reports_steps);
    if (plan.starts_cublas) start_cublas(settings.precision);
    if (plan.starts_cudnn) start_cudnn(settings.precision);
    answer_.start(runtime_, plan.weights_seed);
  }

  void take_operands(const Message& operands) {
    if (probe_) return answer_.take_weights(probe_->make_operands(operands.body));
    weights_.emplace(*device_, operands.body.at("weights"), operands.descriptors);
    inputs_.emplace(*device_, operands.body.at("inputs"), operands.descriptors);
    outputs_.emplace(*device_, operands.body.at("outputs"), operands.descriptors);
    answer_.take_weights(by_name(weights_->layout(), weights_->tensors()));
  }

  TimingSource timing_source() const { return timer_->source(); }

  Json load() {
    // A constructor may prepare weights with a kernel.
    runtime_.skip_launches(false);
    const auto failed = answer_.load();
    runtime_.skip_launches(true);
    Json reply = find_failure(failed, /*is_call=*/false).value_or(Json());
    if (reply.is_null()) {
      const auto [route, missing] = answer_.weights_report();
      reply = {{"weights_route", or_null(route)}, {"missing_weights", missing}};
    }
    if (probe_) probe_->end_loading(reply);
    return reply;
  }

  Json release() {
    device_->release_cached_memory();
    return Json::object();
  }

  Json reset() {
    device_->reset_persisting_cache();
    return Json::object();
  }

  Json call(CallKind kind) {
    Json reply = call_forward(kind);
    if (probe_) probe_->end_call(reply);
    reply["warnings"] = device_->take_warnings();
    if (no_poison_) {
      reply["warnings"].push_back(
          Finding{.text = "reads of shared memory that nothing wrote may pass here: " +
                          no_poison_->message});
    }
    return reply;
  }

 private:
  bool is_on_card() const { return timer_->source() != TimingSource::estimate; }

  Tensors fresh_inputs() const {
    if (probe_) return probe_->inputs();
    Tensors inputs = inputs_->tensors();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs_->layout()[i].is_scalar) inputs[i] = inputs[i].cpu();
    }
    return inputs;
  }

  Json call_forward(CallKind kind) {
    Tensors inputs = fresh_inputs();
    const std::int64_t earlier_launches = runtime_.launches();
    const std::int64_t earlier_unseen = answer_.unseen_launches();
    // In a rehearsal too, since the judge's clock sees it.
    auto failed = answer_.take_inputs(std::move(inputs), skips_launches(kind));
    Tensors outputs;
    Measurement time;
    Json profiled;
    LibraryWork library_work;
    std::deque<ResultSample> results;
    runtime_.take_read_back_bytes();
    const auto work = [&] {
      if (kind == CallKind::rehearsal) return rehearse(outputs);
      const auto watch = watch_libraries(kind, library_work, results);
      outputs.clear();
      if (!failed) failed = answer_.forward(outputs);
      lay_out(outputs, protocol_);
      device_->pass_to_caller(outputs);
    };
    const auto thrown = exception_from([&] {
      // The judge has flushed the cache too, since an answer could skip this.
      if (is_on_card() && (kind == CallKind::timed || kind == CallKind::rehearsal)) {
        settle_before_call(cache_);
      }
      const auto poisoner = prepare_for(kind);
      if (is_profiling(kind)) {
        profiled = profile(kind, work);
      } else {
        time = timer_->measure(work);
      }
    });
    const std::int64_t unseen = answer_.unseen_launches() - earlier_unseen;
    const std::int64_t launches = runtime_.launches() - earlier_launches + unseen;
    // The timer knows the names of no kernels but the runtime's.
    if (unseen > 0) time.own_kernel_share.reset();
    // Whatever is launched from here on would not be timed.
    runtime_.skip_launches(true);

    if (thrown && !failed) failed = Verdict{Status::runtime_error, "forward threw: " + *thrown};
    if (auto reply = find_failure(failed, /*is_call=*/true)) return *reply;
    if (is_profiling(kind)) return profiled;

    const DeviceResult first_error = runtime_.first_error();
    library_work.read_back_bytes += static_cast<double>(runtime_.take_read_back_bytes());
    Json reply{{"launches", launches},
               {"had_huge_garbage", garbage_byte() != poison_byte},
               {"had_coarse_halves", coarse_halves().was_used.load()},
               {"library_work", library_work},
               {"library_results", results},
               {"device_us", or_null(time.device_us)},
               {"own_kernel_share", or_null(time.own_kernel_share)},
               {"basis", or_null(time.basis)},
               {"ignored_error", first_error ? first_error->message : ""}};
    const auto unreadable = exception_from([&] { reply["outputs"] = hand_over(outputs); });
    // Reading the outputs has shown whether a sanitizer's finding reaches them.
    if (const auto fault = device_->synchronize()) return failure(*fault);
    if (unreadable) return failure(Status::runtime_error, "the output is unusable: " + *unreadable);
    if (probe_) probe_->add_findings(outputs, reply);
    return reply;
  }

  // What the device says comes first: whatever `failed` afterwards is only its symptom.
  std::optional<Json> find_failure(const std::optional<Verdict>& failed, bool is_call) {
    if (const auto fault = device_->synchronize()) return failure(*fault);
    const DeviceResult first_error = runtime_.first_error();
    if (first_error && first_error->is_unsupported) return failure(*first_error);
    if (failed && failed->status != Status::runtime_error) return failure(*failed);
    if (first_error && (failed || (is_call && runtime_.pending_error()))) {
      return failure(runtime_.pending_error().value_or(*first_error));
    }
    if (failed) return failure(*failed);
    return std::nullopt;
  }

  Json profile(CallKind kind, const std::function<void()>& work) {
    try {
      return {{"profile", kind == CallKind::counted ? timer_->count(work) : timer_->profile(work)}};
    } catch (const CountersRefused& refusal) {
      return {{"why_no_profile", refusal.what()}};
    }
  }

  // Nothing where it would add to a measured time.
  std::optional<LibraryWatch> watch_libraries(CallKind kind, LibraryWork& work,
                                              std::deque<ResultSample>& results) const {
    const bool keeps_results = kind == CallKind::without_kernels;
    if (is_on_card() && kind != CallKind::poisoned && !keeps_results) return std::nullopt;
    return std::make_optional<LibraryWatch>(work, results,
                                            keeps_results ? outputs_->tensors() : Tensors());
  }

  // NaN comes first, since it gives the clearest message.
  std::uint8_t garbage_for(CallKind kind) {
    const bool varies = kind == CallKind::poisoned && protocol_ == Protocol::strict &&
                        std::exchange(has_been_checked_, true);
    return varies ? huge_bytes[next_huge_byte_++ % huge_bytes.size()] : poison_byte;
  }

  // The result, if any, poisons LibTorch's new tensors while it lives.
  std::unique_ptr<OperatorObserver> prepare_for(CallKind kind) {
    // The virtual device poisons all memory by itself.
    const bool poisons =
        (kind == CallKind::poisoned || kind == CallKind::without_kernels) && is_on_card();
    garbage_byte() = garbage_for(kind);
    // As with garbage, the first call is the plain one.
    coarse_halves().is_on = coarsens_halves_ && garbage_byte() != poison_byte;
    coarse_halves().was_used = false;
    runtime_.skip_launches(skips_launches(kind));
    runtime_.poison_allocations(poisons);
    if (!poisons) return nullptr;
    return std::make_unique<OperatorObserver>([this](const OperatorCall& call) {
      for (const at::Tensor& output : call.outputs) {
        if (!call.only_allocates() || !output.is_cuda()) continue;
        runtime_.poison_if_asked(output.storage().mutable_data(), output.storage().nbytes());
      }
    });
  }

  // Like the cheapest call that there can be: it allocates the outputs and starts one kernel.
  void rehearse(Tensors& outputs) const {
    for (const at::Tensor& target : outputs_->tensors()) {
      outputs.push_back(target.new_empty(target.sizes()));
    }
    outputs.front().new_zeros({1});
  }

  static std::optional<std::string> exception_from(const std::function<void()>& action) {
    try {
      action();
      return std::nullopt;
    } catch (const std::exception& error) {
      return exception_message(error);
    } catch (...) {
      return "something that is not a std::exception";
    }
  }

  // Describes the outputs, and copies them for the judge if they have the form it expects.
  std::vector<TensorDescription> hand_over(const Tensors& outputs) const {
    std::vector<TensorDescription> descriptions;
    for (const at::Tensor& output : outputs) {
      if (!output.defined()) throw std::runtime_error("it is an undefined tensor");
      if (!output.is_cuda()) throw std::runtime_error("it is on the CPU, and must be on the GPU");
      descriptions.push_back(describe_tensor("output", output));
    }
    if (const auto targets = outputs_ ? outputs_->viewed_as(descriptions) : std::nullopt) {
      for (std::size_t i = 0; i < outputs.size(); ++i) (*targets)[i].copy_(outputs[i]);
    }
    return descriptions;
  }

  Protocol protocol_;
  bool has_been_checked_ = false;
  std::size_t next_huge_byte_;
  bool coarsens_halves_;
  LoadedAnswer& answer_;
  std::unique_ptr<Device> device_;
  AnswerRuntime runtime_;
  std::unique_ptr<Timer> timer_;
  ColdCache cache_;
  DeviceResult no_poison_;
  std::optional<TensorExchange> weights_;
  std::optional<TensorExchange> inputs_;
  std::optional<TensorExchange> outputs_;
  // In place of those three.
  std::optional<ProbeRunner> probe_;
};

// The answer holds tensors and may have threads, so nothing is torn down when the judge has gone.
Message next_message(const Channel& judge) {
  auto next = judge.receive();
  if (!std::holds_alternative<Message>(next)) std::_Exit(0);
  return std::get<Message>(std::move(next));
}

[[noreturn]] void serve(const Channel& judge, TimingSource timing_source,
                        const std::function<Json(const Json&)>& reply_to) {
  judge.send({{"timing_source", timing_source}});
  while (true) judge.send(reply_to(next_message(judge).body));
}

}  // namespace

WARPMARK_DEFINE_JSON(RunnerPlan, weights_seed, will_be_timed, is_python, is_probe, reports_steps,
                     coarsens_halves, starts_cublas, starts_cudnn)

Verdict excused_by_steering(const Verdict& failure) {
  return {.status = Status::unsupported,
          .message = fmt::format("it reads values back, and with made-up ones it gets {}: {}",
                                 name_of(failure.status), first_line(failure.message)),
          .is_excused_fault = true};
}

Verdict verdict_of(const DeviceError& error) {
  const Status status = error.is_unsupported ? Status::unsupported
                        : error.is_timeout   ? Status::timeout
                                             : Status::runtime_error;
  return {.status = status, .message = error.message, .is_excused_fault = error.is_excused};
}

void run_runner(const Channel& judge, const LanguageSupport& language, const Bounds* bounds) {
  const auto received = judge.receive();
  const auto* setup = std::get_if<Message>(&received);
  if (setup == nullptr) return;
  const Settings settings{.device = setup->body.at("device"),
                          .gpu = setup->body.at("gpu"),
                          .protocol = setup->body.at("protocol"),
                          .precision = setup->body.at("precision")};
  if (!setup->descriptors.empty()) report_emulation_through(setup->descriptors[0].number());
  // What an answer prints before it crashes is worth showing.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  const auto answer = language.open_answer(setup->body.at("answer"), judge);
  const std::string folder = setup->body.at("answer").at("folder");
  Confinement confinement = runner_confinement(settings, folder);
  answer->widen(confinement);
  std::vector<FileDescriptor> pinned;
  if (bounds != nullptr) pinned = keep_within(*bounds, folder, confinement);
  const auto plan = optional_field<RunnerPlan>(setup->body, "plan");
  if (plan && plan->is_probe) prepare_for_probe(confinement);
  // Before the device is opened, since the driver's threads must be confined too.
  confine_this_process(confinement);

  if (!plan) {
    const auto device = open_device(settings);
    next_message(judge);
    serve(judge, TimingSource::estimate,
          [&](const Json& question) { return answer->inspect(*device, question); });
  }
  // A context with one queue to the card, in place of eight, is made and ended in half the time.
  // Streams then overlap less, so the timed runner, whose every call is checked too, has all eight.
  if (!plan->will_be_timed) setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
  Runner runner(settings, *answer, *plan);
  const Message operands = next_message(judge);
  runner.take_operands(operands);
  serve(judge, runner.timing_source(), [&](const Json& order) {
    return order == "load"      ? runner.load()
           : order == "release" ? runner.release()
           : order == "reset"   ? runner.reset()
                                : runner.call(order);
  });
}

}  // namespace warpmark
