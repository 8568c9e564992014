#include "tests/support/synthetic_runs.h"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "core/problem/catalog.h"
#include "core/verdict/profile.h"

namespace warpmark {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  // From 0 to 1.
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  // Bell-shaped, from -1.5 to 1.5.
  double noise() { return uniform() + uniform() + uniform() - 1.5; }

 private:
  std::mt19937_64 engine_;
};

std::string code_of(const AttemptKey& key) {
  std::string code = fmt::format(
      "#include <torch/extension.h>\n\n// Run {}, problem {}, sample {}.\n"
      "constexpr int threads = {};\n",
      key.run_id, key.problem_id, key.sample, 128 << (key.turn % 4));
  for (int stage = 0; stage < 12; ++stage) {
    code += fmt::format(R"(
__global__ void stage_{}(const float* __restrict__ x, float* y, int count) {{
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i < count) y[i] = {}.5f * x[i];
}}
)",
                        stage, stage == key.turn ? 1 : 0);
  }
  return code;
}

Timing timing_of(double speedup, Dice& dice) {
  Timing timing{.source = TimingSource::cupti, .own_kernel_share = 1};
  for (int round = 0; round < 30; ++round) {
    timing.reference_samples_us.push_back(std::round(8000 + 500 * dice.noise()) / 100);
    timing.answer_samples_us.push_back(std::round((8000 + 500 * dice.noise()) / speedup) / 100);
  }
  return timing;
}

std::shared_ptr<const Profile> profile_of(const Timing& timing) {
  const KernelProfile kernel{.name = "stage_0",
                             .is_own = true,
                             .grid = {4096, 1, 1},
                             .block = {256, 1, 1},
                             .launches = 1,
                             .time_us = timing.answer_us(),
                             .registers = 16,
                             .occupancy = 1,
                             .diagnosis = "line 8 is uncoalesced"};
  return std::make_shared<Profile>(
      Profile{.answer = {.kernels = {kernel}},
              .reference = {.operators = {{.name = "aten::mul", .calls = 1}}},
              .roofline = {.memory_us = 12.5, .compute_us = 0.4},
              .diagnosis = "memory-bound"});
}

// `ease` is the model's skill less the problem's difficulty.
Verdict verdict_of(double ease, double headroom, Dice& dice) {
  if (dice.uniform() < 1 / (1 + std::exp(-2 * ease))) {
    const Timing timing = timing_of(std::exp(headroom + 0.2 * ease + 0.4 * dice.noise()), dice);
    return {.status = Status::correct,
            .message = "the output matches the reference in every round",
            .timing = timing,
            .profile = profile_of(timing)};
  }
  const double kind = dice.uniform() + 0.1 * ease;
  if (kind < 0.25) return {Status::compile_error, "answer.cu:8: error: `count` is undefined"};
  if (kind < 0.7) return {Status::wrong_output, "output[3, 17] is 0.25, and should be 0.75"};
  if (kind < 0.85) return {Status::runtime_error, "line 8 reads 4 bytes past the end of x"};
  return {Status::timeout, "the answer ran for over 60 s"};
}

std::vector<RunSpec> specs_of(const SyntheticSweep& sweep) {
  RunSpec spec{.samples = sweep.samples,
               .settings = {.device = "cuda:0", .size = Size::full, .seed = 7},
               .device_info = {.device = "cuda:0", .gpu = {.name = "Made-up GPU"}},
               .sweep = sweep.name,
               .refinement = {.turns = sweep.turns}};
  for (const ProblemFile& problem : Catalog::built_in().select(sweep.problems)) {
    spec.problems.push_back(
        {problem.id, problem.level, problem.name, problem.source, problem.unscored_reason});
  }
  std::vector<RunSpec> specs;
  for (int model = 0; model < sweep.models; ++model) {
    const std::string label = fmt::format("model-{}", static_cast<char>('a' + model));
    const double price = std::pow(0.6, model) * (model % 3 == 1 ? 0.5 : 1);
    spec.name = fmt::format("{}/{}", sweep.name, label);
    spec.model = "openai-compatible:" + label;
    spec.prices = Prices{3 * price, 15 * price};
    specs.push_back(spec);
  }
  return specs;
}

void add_sample(std::vector<AttemptWrite>& writes, const Run& run, const RunProblem& problem,
                int sample, double ease, double headroom, Dice& dice) {
  std::string prompt = "Write a faster kernel for this.\n\n" + problem.source;
  const std::string first_prompt = prompt;
  for (int turn = 0; turn < run.spec.refinement.turns; ++turn) {
    const AttemptKey key{run.id, problem.id, sample, turn};
    const std::string code = code_of(key);
    const Verdict verdict = verdict_of(ease + 0.1 * turn, headroom, dice);
    const std::string reply = fmt::format("{}\n\n```cpp\n{}```\n", std::string(1200, '.'), code);
    writes.push_back({key, StoredReply{.prompt = prompt,
                                       .text = reply,
                                       .finish_reason = "stop",
                                       .prompt_tokens = std::ssize(prompt) / 3,
                                       .completion_tokens = std::ssize(reply) / 3}});
    writes.push_back({key, Judgement{code, verdict, run.spec.device_info}});
    prompt = first_prompt + code + verdict.message;
  }
}

}  // namespace

std::vector<Run> store_synthetic_sweep(Store& store, const SyntheticSweep& sweep) {
  std::vector<Run> runs = store.open_sweep(specs_of(sweep));
  Dice dice(1);
  for (std::size_t model = 0; model < runs.size(); ++model) {
    // The second is as good as the third, so that there is a tie.
    const double skill = -0.3 * static_cast<double>(model == 2 ? 1 : model);
    Dice same_for_each_model(2);
    for (const RunProblem& problem : runs[model].spec.problems) {
      const double difficulty = 2 * same_for_each_model.noise() + 0.3 * problem.level;
      const double headroom = 1.1 * same_for_each_model.noise() - 0.2;
      const double ease = skill - difficulty + 0.6 * dice.noise();
      std::vector<AttemptWrite> writes;
      for (int sample = 0; sample < sweep.samples; ++sample) {
        add_sample(writes, runs[model], problem, sample, ease, headroom, dice);
      }
      store.save(writes);
    }
  }
  return runs;
}

}  // namespace warpmark
