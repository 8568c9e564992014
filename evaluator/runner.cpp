#include "evaluator/runner.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdio>
#include <filesystem>

#include "compiler/artifacts.h"
#include "compiler/manifest.h"
#include "core/files.h"
#include "core/text.h"
#include "device/answer_runtime.h"
#include "device/operator_observer.h"
#include "evaluator/laid_out.h"
#include "evaluator/runner_confinement.h"
#include "evaluator/tensor_exchange.h"
#include "profiler/hardware_counters.h"
#include "profiler/timer.h"
#include "reference/loaded_problem.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

Json failure(Status status, const std::string& message) {
  return {{"failure", Verdict{status, message}}};
}

Json failure(const DeviceError& error) {
  const Status status = error.is_unsupported ? Status::unsupported
                        : error.is_timeout   ? Status::timeout
                                             : Status::runtime_error;
  Json reply = failure(status, error.message);
  reply["host_code_offsets"] = error.host_code_offsets;
  return reply;
}

class Runner {
 public:
  Runner(const Settings& settings, const Message& setup)
      : protocol_(settings.protocol),
        folder_(setup.body.at("folder").get<std::string>()),
        device_(open_device(settings)),
        manifest_(read_manifest(folder_)),
        timer_(make_timer(*device_, TimingSource::cupti, manifest_.kernels)),
        shared_weights_(*device_, setup.body.at("weights"), setup.descriptors),
        inputs_(*device_, setup.body.at("inputs"), setup.descriptors),
        outputs_(*device_, setup.body.at("outputs"), setup.descriptors),
        runtime_(*device_, manifest_.device_names, manifest_.kernels) {
    Weights::Map weights;
    const Tensors tensors = shared_weights_.tensors();
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      weights[shared_weights_.layout()[i].name] = tensors[i];
    }
    weights_ = Weights(std::move(weights));
  }

  TimingSource timing_source() const { return timer_->source(); }

  Json load() {
    if (const auto error = device_->load_kernels(read_file(folder_ / artifact::cubin),
                                                 read_file(folder_ / artifact::ptx))) {
      return failure(*error);
    }
    void* library = dlopen((folder_ / artifact::host_library).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      // "PATH: undefined symbol: NAME"
      const std::string reason = dlerror();
      return failure(Status::compile_error,
                     fmt::format("the answer uses {}, which is declared but defined nowhere",
                                 demangle(reason.substr(reason.rfind(' ') + 1))));
    }
    forward_ = reinterpret_cast<ForwardFunction*>(dlsym(library, "warpmark_forward"));
    if (forward_ == nullptr) return failure(Status::compile_error, "the answer has no forward");
    return Json::object();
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
    reply["warnings"] = device_->take_warnings();
    return reply;
  }

 private:
  Json call_forward(CallKind kind) {
    Tensors inputs = inputs_.tensors();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs_.layout()[i].is_scalar) inputs[i] = inputs[i].cpu();
    }
    const std::int64_t earlier_launches = runtime_.launches();
    Tensors outputs;
    Measurement time;
    Json profiled;
    const auto work = [&] {
      if (kind == CallKind::rehearsal) return rehearse(outputs);
      outputs.clear();
      forward_(inputs, weights_, outputs);
      lay_out(outputs, protocol_);
    };
    const auto thrown = exception_from([&] {
      const auto poisoner = prepare_for(kind);
      if (is_profiling(kind)) {
        profiled = profile(kind, work);
      } else {
        time = timer_->measure(work);
      }
    });
    const std::int64_t launches = runtime_.launches() - earlier_launches;
    // Whatever is launched from here on would not be timed.
    runtime_.skip_launches(true);

    // A fault comes first: whatever was thrown afterwards is only its symptom.
    if (const auto fault = device_->synchronize()) return failure(*fault);
    const DeviceResult first_error = runtime_.first_error();
    if (first_error && first_error->is_unsupported) return failure(*first_error);
    if (first_error && (thrown || runtime_.pending_error())) {
      return failure(runtime_.pending_error().value_or(*first_error));
    }
    if (thrown) return failure(Status::runtime_error, "forward threw: " + *thrown);
    if (is_profiling(kind)) return profiled;

    Json reply{{"launches", launches},
               {"device_us", or_null(time.device_us)},
               {"own_kernel_share", or_null(time.own_kernel_share)},
               {"ignored_error", first_error ? first_error->message : ""}};
    const auto unreadable = exception_from([&] { reply["outputs"] = hand_over(outputs); });
    // Reading the outputs has shown whether a sanitizer's finding reaches them.
    if (const auto fault = device_->synchronize()) return failure(*fault);
    if (unreadable) return failure(Status::runtime_error, "the output is unusable: " + *unreadable);
    return reply;
  }

  Json profile(CallKind kind, const std::function<void()>& work) {
    try {
      return {{"profile", kind == CallKind::counted ? timer_->count(work) : timer_->profile(work)}};
    } catch (const CountersRefused& refusal) {
      return {{"why_no_profile", refusal.what()}};
    }
  }

  // The result, if any, poisons LibTorch's new tensors while it lives.
  std::unique_ptr<OperatorObserver> prepare_for(CallKind kind) {
    // The virtual device poisons all memory by itself.
    const bool poisons = (kind == CallKind::poisoned || kind == CallKind::without_kernels) &&
                         timer_->source() != TimingSource::estimate;
    runtime_.skip_launches(kind == CallKind::without_kernels);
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
    for (const at::Tensor& target : outputs_.tensors()) {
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
    if (descriptions == outputs_.layout()) outputs_.write(outputs);
    return descriptions;
  }

  Protocol protocol_;
  fs::path folder_;
  std::unique_ptr<Device> device_;
  Manifest manifest_;
  std::unique_ptr<Timer> timer_;
  TensorExchange shared_weights_;
  TensorExchange inputs_;
  TensorExchange outputs_;
  AnswerRuntime runtime_;
  Weights weights_;
  ForwardFunction* forward_ = nullptr;
};

}  // namespace

void run_runner(const Channel& judge) {
  const auto received = judge.receive();
  const auto* setup = std::get_if<Message>(&received);
  if (setup == nullptr) return;
  const Settings settings{.device = setup->body.at("device"),
                          .gpu = setup->body.at("gpu"),
                          .protocol = setup->body.at("protocol"),
                          .precision = setup->body.at("precision")};
  // What an answer prints before it crashes is worth showing.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  // Before the device is opened, since the driver's threads must be confined too.
  confine_this_process(runner_confinement(settings, setup->body.at("folder")));

  Runner runner(settings, *setup);
  judge.send({{"timing_source", runner.timing_source()}});
  while (true) {
    const auto next = judge.receive();
    const auto* request = std::get_if<Message>(&next);
    if (request == nullptr) return;
    const Json& order = request->body;
    judge.send(order == "load"      ? runner.load()
               : order == "release" ? runner.release()
               : order == "reset"   ? runner.reset()
                                    : runner.call(order));
  }
}

}  // namespace warpmark
