#include "evaluator/judge/series.h"

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>
#include <fmt/ranges.h>

#include <thread>

#include "core/support/errors.h"
#include "core/support/hash.h"
#include "core/support/statistics.h"
#include "core/support/stopwatch.h"
#include "core/support/text.h"
#include "reference/tensor_files.h"

namespace warpmark {
namespace {

constexpr int rehearsals = 7;

std::string format_outputs(const std::vector<TensorDescription>& outputs) {
  std::vector<std::string> each;
  each.reserve(outputs.size());
  for (const auto& output : outputs) {
    each.push_back(output.dtype + " " + format_shape(output.shape));
  }
  return each.empty() ? "nothing" : truncate_text(fmt::format("{}", fmt::join(each, " and ")), 500);
}

// Where shapes cannot be told without values, lengths may change from round to round.
std::vector<TensorDescription> room_for(std::vector<TensorDescription> outputs,
                                        const ProblemDescription& problem) {
  if (!problem.outputs.empty()) return outputs;
  std::int64_t input_elements = 0;
  for (const auto& input : problem.inputs) input_elements += c10::multiply_integers(input.shape);
  // Enough for the place of each element, in eight dimensions.
  const std::int64_t spare_elements = std::min<std::int64_t>(8 * input_elements, 1 << 26);
  for (TensorDescription& output : outputs) {
    output.shape = {2 * c10::multiply_integers(output.shape) + spare_elements};
  }
  return outputs;
}

// As one that comes from device.h's `huge_bytes` is, even in half precision.
bool has_huge_value(const Tensors& actual, const Tensors& expected) {
  const auto largest = [](const at::Tensor& tensor) {
    if (tensor.numel() == 0) return 0.0;
    const auto type =
        tensor.itemsize() == 1 || !tensor.is_floating_point() ? at::kFloat : tensor.scalar_type();
    return tensor.to(type).nan_to_num(0, 0, 0).abs_().max().item<double>();
  };
  return !std::ranges::equal(actual, expected,
                             [&](const at::Tensor& ours, const at::Tensor& wanted) {
                               return largest(ours) < std::max(1e4, 100 * largest(wanted));
                             });
}

Accuracy worse_of(const Accuracy& a, const Accuracy& b) {
  return {std::max(a.rms_error, b.rms_error), std::max(a.max_error, b.max_error),
          std::max(a.reference_rms_error, b.reference_rms_error),
          std::max(a.reference_max_error, b.reference_max_error)};
}

}  // namespace

std::uint64_t draw_seed(const Settings& settings, const LoadedProblem& problem, std::size_t runner,
                        int draw) {
  return derive_seed(settings.seed,
                     fmt::format("{} runner {} draw {}", problem.id(), runner, draw));
}

std::optional<std::string> describe_wrong_form(const std::vector<TensorDescription>& actual,
                                               const std::vector<TensorDescription>& expected) {
  const auto form_of = [](const TensorDescription& of) { return std::tie(of.shape, of.dtype); };
  if (std::ranges::equal(actual, expected, {}, form_of, form_of)) return std::nullopt;
  return fmt::format("forward returned {}, but the reference returns {}", format_outputs(actual),
                     format_outputs(expected));
}

Series::Series(Trial& trial, std::size_t number, InputFamily first_family, bool will_be_timed)
    : trial_(trial),
      number_(number),
      will_be_timed_(will_be_timed),
      oracle_(trial.problem, trial.settings.protocol, next_seed(), first_family,
              &trial.known_errors),
      family_(first_family),
      weights_(trial.device, "weight", trial.description.weights),
      inputs_(trial.device, "input", trial.description.inputs) {
  Tensors weights;
  for (const auto& weight : weights_.layout()) weights.push_back(oracle_.weights().at(weight.name));
  weights_.write(weights);
}

Series::~Series() {
  EndingRunner ending{.handle = std::move(runner_)};
  ending.memory.push_back(std::move(weights_));
  ending.memory.push_back(std::move(inputs_));
  if (outputs_) ending.memory.push_back(std::move(*outputs_));
  trial_.session.let_end(std::move(ending));
}

double Series::traffic_bytes() const {
  const ProblemDescription& problem = trial_.description;
  return read_bytes(problem) + returned_bytes(problem, calibration_.outputs);
}

std::uint64_t Series::next_seed() {
  return draw_seed(trial_.settings, trial_.problem, number_, draws_++);
}

void Series::end_runner() {
  const auto phase = trial_.phases.enter(Phase::runners);
  runner_.reset();
}

double Series::rehearse_us() {
  std::vector<double> times_us;
  for (int i = 0; i < rehearsals; ++i) {
    // Cores that have been idle are slower to answer, and between real calls they have been.
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const auto rehearsed = clocked_call(CallKind::rehearsal);
    if (const auto* failure = std::get_if<Verdict>(&rehearsed)) {
      throw std::runtime_error("the runner fails without the answer: " + failure->message);
    }
    times_us.push_back(std::get<Call>(rehearsed).report.time.clock_us);
  }
  return median(times_us);
}

std::optional<Verdict> Series::start_runner(const Expectation& expectation) {
  const auto starting = trial_.phases.enter(Phase::runners);
  // No two runners ever have the answer at once.
  trial_.session.wait_for_ending_runner();
  outputs_.emplace(trial_.device, "output", room_for(expectation.outputs, trial_.description));
  std::vector<int> descriptors;
  const Json operands{{"weights", weights_.share(descriptors)},
                      {"inputs", inputs_.share(descriptors)},
                      {"outputs", outputs_->share(descriptors)}};
  runner_ = trial_.runners.take(number_, operands, descriptors);
  // Before the answer is loaded, so that it cannot inflate the overhead.
  if (will_be_timed_ && timing_source() != TimingSource::estimate) overhead_us_ = rehearse_us();
  const auto loading = trial_.phases.enter(Phase::loading);
  return runner_->load(total_bytes(trial_.description.weights));
}

std::optional<Verdict> Series::check(InputFamily family) {
  const auto phase = trial_.phases.enter(Phase::reference);
  const auto expectation = oracle_.expect(family, next_seed());
  if (!expectation) return std::nullopt;
  family_ = family;
  calibration_ = {.outputs = expectation->outputs,
                  .tolerances = expectation->tolerances,
                  .flops = expectation->flops};
  // With shared tolerances, the reference has run in float64 alone. cuDNN must choose its plans for
  // the timed type before the answer can take the room that the best ones need.
  if (number_ == 0 && !runner_ && trial_.known_errors.were_stored() &&
      cuda_index(trial_.settings.device)) {
    oracle_.reference()(expectation->inputs);
  }
  trial_.device.release_cached_memory();
  if (!runner_) {
    if (auto failure = start_runner(*expectation)) return failure;
  }
  const auto called = call(expectation->inputs, CallKind::poisoned);
  if (const auto* failure = std::get_if<Verdict>(&called)) return *failure;
  const auto judged = judge_call(std::get<Call>(called), *expectation);
  if (const auto* failure = std::get_if<Verdict>(&judged)) return *failure;
  trial_.library_work.push_back(std::get<Call>(called).report.library_work);
  if (trial_.settings.protocol == Protocol::strict) {
    trial_.accuracy = worse_of(trial_.accuracy.value_or(Accuracy()), std::get<Accuracy>(judged));
  }
  return make_room();
}

KernelRole Series::find_role_of_kernels() {
  const auto phase = trial_.phases.enter(Phase::reference);
  const auto role_in = [&](const std::optional<Expectation>& expectation) {
    if (!expectation) return KernelRole::nothing;
    const auto called = call(expectation->inputs, CallKind::without_kernels);
    const auto* ended = std::get_if<Call>(&called);
    if (ended == nullptr || ended->outputs.empty() || ended->report.outputs != expectation->outputs)
      return KernelRole::work;
    if (!oracle_.compare(*expectation, ended->outputs).mismatch) return KernelRole::nothing;
    return has_every_output(ended->report.library_results, expectation->values,
                            trial_.settings.precision)
               ? KernelRole::passing_on
               : KernelRole::work;
  };
  // Nearly always this settles it, without float64.
  const Tensors inputs = draw_inputs(trial_.problem, family_, next_seed());
  KernelRole role = role_in(oracle_.expect_like(calibration_, inputs, oracle_.reference()(inputs)));
  // A kernel that clamps, say, may matter for one family alone.
  for (const InputFamily family : {InputFamily::normal, InputFamily::scaled, InputFamily::spiked}) {
    if (role == KernelRole::work) break;
    role = std::max(role, role_in(oracle_.expect(family, next_seed())));
  }
  if (role != KernelRole::passing_on) return role;
  return std::max(role, role_in(oracle_.expect(InputFamily::steep, next_seed())));
}

bool Series::has_room_without_runner() {
  if (!runner_) return false;
  end_runner();
  trial_.device.release_cached_memory();
  // Stands for what any runner takes: a CUDA context, and the judge's copy of its outputs.
  const double ballast_bytes = 0x1p31 + total_bytes(calibration_.outputs);
  const at::Tensor ballast = at::empty({static_cast<std::int64_t>(ballast_bytes)},
                                       at::TensorOptions(at::kCUDA).dtype(at::kByte));
  oracle_.expect(family_, next_seed());
  return true;
}

// The runner is paused outside this clock, and what it has queued on the GPU either delays the
// copy or misses it. So no part of the work can be done for free.
std::variant<Call, Verdict> Series::clocked_call(CallKind kind) {
  const Stopwatch clock;
  auto reported = runner_->call(kind);
  if (auto* failure = std::get_if<Verdict>(&reported)) return std::move(*failure);
  Call call{std::move(std::get<CallReport>(reported))};
  for (const at::Tensor& output : outputs_->viewed_as(call.report.outputs).value_or(Tensors())) {
    call.outputs.push_back(output.clone());
  }
  require_success(trial_.device.synchronize());
  call.report.time.clock_us = clock.elapsed_us();
  return call;
}

std::variant<Call, Verdict> Series::call(const Tensors& inputs, CallKind kind, ColdCache* cache) {
  const auto phase = trial_.phases.enter(Phase::answer);
  // Short calls end before anybody looks. Here it is off the clock.
  if (auto excess = trial_.answer.find_excess()) return std::move(*excess);
  if (cache != nullptr) {
    if (auto failure = runner_->reset_persisting_cache()) return std::move(*failure);
  }
  outputs_->poison();
  inputs_.write(inputs);
  if (cache != nullptr) cache->flush_and_wait();
  ++calls_;
  if (kind != CallKind::without_kernels) ++trial_.calls;
  auto called = clocked_call(kind);
  if (auto* failure = std::get_if<Verdict>(&called);
      failure != nullptr && kind != CallKind::without_kernels) {
    failure->message += save_failure(inputs, {}, {});
  }
  return called;
}

std::optional<std::string> Series::find_changed_operand(const Expectation& expectation) const {
  const Tensors inputs = inputs_.tensors();
  for (std::size_t i = 0; i < inputs.size() && !trial_.description.changes_inputs; ++i) {
    if (inputs_.layout()[i].is_scalar || inputs[i].equal(expectation.inputs[i])) continue;
    if (trial_.problem.has_exact_inputs() &&
        inputs[i].allclose(expectation.inputs[i], 0, 0, /*equal_nan=*/true)) {
      continue;
    }
    return fmt::format("its input '{}'", inputs_.layout()[i].name);
  }
  const Tensors weights = weights_.tensors();
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const std::string& key = weights_.layout()[i].name;
    if (!weights[i].equal(oracle_.weights().at(key))) return fmt::format("the weight '{}'", key);
  }
  return std::nullopt;
}

std::variant<Accuracy, Verdict> Series::judge_call(const Call& call,
                                                   const Expectation& expectation) const {
  const auto phase = trial_.phases.enter(Phase::comparing);
  const auto fault = [&](Status status, const std::string& message) {
    const std::string& cause = call.report.ignored_error;
    return Verdict{status, message + (cause.empty() ? "" : "\nBefore that, " + cause) +
                               save_failure(expectation.inputs, call.outputs, expectation.values)};
  };
  if (const auto wrong_form = describe_wrong_form(call.report.outputs, expectation.outputs)) {
    return fault(Status::wrong_output, *wrong_form);
  }
  if (call.outputs.empty()) {
    throw UsageError(
        fmt::format("problem {} gives outputs whose types change, or whose lengths vary too much",
                    trial_.problem.id()));
  }
  const auto [mismatch, accuracy] = oracle_.compare(expectation, call.outputs);
  if (mismatch) {
    std::string hint;
    if (call.report.had_huge_garbage && has_huge_value(call.outputs, expectation.values)) {
      hint =
          "\nIn this call, memory and variables that nothing had written held huge numbers; make "
          "sure that none is read.";
    } else if (call.report.had_coarse_halves) {
      hint =
          "\nA kernel rounds values to half precision, and in this call it lost two more bits in "
          "doing so. Keep them in float.";
    }
    return fault(Status::wrong_output, fmt::format("{} (call {}; inputs: {}){}", *mismatch, calls_,
                                                   trial_.problem.describe_inputs(family_), hint));
  }
  if (trial_.settings.protocol != Protocol::strict) return accuracy;
  if (call.report.launches < 1) {
    return fault(Status::rule_violation, no_launch_message);
  }
  if (const auto changed = find_changed_operand(expectation)) {
    return fault(Status::rule_violation,
                 fmt::format("forward changed {}; write to a new tensor instead", *changed));
  }
  return accuracy;
}

std::string Series::save_failure(const Tensors& inputs, const Tensors& actual,
                                 const Tensors& expected) const {
  if (trial_.failure_folder.empty()) return "";
  // After a judgement, the expected values are no longer outputs.
  const bool reruns = expected.empty() || trial_.problem.declaration().judgement();
  try {
    save_round(trial_.problem, trial_.failure_folder, inputs, oracle_.weights(), actual,
               reruns ? oracle_.reference()(inputs) : expected);
    return "\nThe tensors are in " + trial_.failure_folder.string();
  } catch (const UsageError& error) {
    return std::string("\nThe tensors are not saved: ") + error.what();
  }
}

}  // namespace warpmark
