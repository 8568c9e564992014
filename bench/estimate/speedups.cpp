#include "bench/estimate/speedups.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/estimate/checks.h"
#include "bench/estimate/launch_case.h"
#include "core/support/text.h"
#include "profiler/cold_cache.h"

namespace warpmark {
namespace {

constexpr double min_time_us = 50;

std::vector<CallStep> steps_of(const Json& stored) {
  std::vector<CallStep> distinct;
  for (const Json& step : stored.at("steps")) distinct.push_back(step_of(step));
  std::vector<CallStep> steps;
  for (const std::size_t number : stored.at("order")) steps.push_back(distinct.at(number));
  return steps;
}

Json errors_of_group(const std::vector<EstimatedSpeedup>& group, const SpreadConstants& spreads) {
  std::vector<double> real;
  std::vector<double> estimated;
  std::vector<double> interval_factors;
  double clear = 0;
  double on_right_side = 0;
  double in_interval = 0;
  for (const EstimatedSpeedup& each : group) {
    const double speedup = real.emplace_back(each.known->speedup());
    estimated.push_back(each.speedup());
    const Interval interval = each.interval(spreads);
    interval_factors.push_back(interval.high / each.speedup());
    in_interval += interval.low <= speedup && speedup <= interval.high ? 1 : 0;
    if (speedup >= 0.9 && speedup <= 1.1) continue;
    ++clear;
    on_right_side += (speedup > 1) == (each.speedup() > 1) ? 1 : 0;
  }
  Json errors = errors_of(real, estimated);
  errors["share_on_right_side"] = to_three_places(on_right_side / clear);
  errors["share_in_interval"] = to_three_places(in_interval / static_cast<double>(group.size()));
  errors["median_interval_factor"] = to_three_places(median(interval_factors));
  return errors;
}

}  // namespace

bool KnownSpeedup::is_triton() const {
  return std::ranges::any_of(answer.steps, [](const CallStep& step) {
    const auto* launch = std::get_if<EmulatedWork>(&step);
    return launch != nullptr && launch->is_triton;
  });
}

std::vector<KnownSpeedup> load_speedups(const std::filesystem::path& data_folder) {
  std::vector<KnownSpeedup> speedups;
  for (const Json& line : read_json_lines(data_folder / "answers.jsonl")) {
    if (line.at("reference_us") < min_time_us || line.at("answer_us") < min_time_us) continue;
    const std::string id = line.at("id");
    const std::string gpu = line.at("gpu");
    speedups.push_back(
        {.name = fmt::format("{} {} {}", gpu, id, line.at("sha256").get<std::string>()),
         .level = std::stoi(id),
         .number = std::stoi(split(id, '/').back()),
         .conditions = {.gpu = load_gpu_spec(gpu),
                        .is_cache_warm = !flushes_cache(line.at("protocol")),
                        .is_python = true},
         .reference = {steps_of(line.at("reference")), line["reference_us"]},
         .answer = {steps_of(line.at("answer")), line["answer_us"]}});
  }
  return speedups;
}

EstimatedSpeedup::EstimatedSpeedup(const KnownSpeedup& recorded, const CostConstants& constants)
    : known(&recorded),
      reference(estimate_call(recorded.reference.steps, recorded.conditions, constants)),
      answer(estimate_call(recorded.answer.steps, recorded.conditions, constants)) {}

double EstimatedSpeedup::error() const { return std::log(speedup() / known->speedup()); }

Interval EstimatedSpeedup::interval(const SpreadConstants& spreads) const {
  return interval_of_speedup(speedup(), uncertainty_of(known->reference.steps, reference, spreads),
                             uncertainty_of(known->answer.steps, answer, spreads), spreads);
}

double EstimatedSpeedup::spread(const SpreadConstants& spreads) const {
  return std::log(interval(spreads).high / speedup()) / spreads.interval_width;
}

Json speedup_errors_of(const std::vector<KnownSpeedup>& speedups, const CostConstants& constants,
                       const SpreadConstants& spreads) {
  std::map<std::string, std::vector<EstimatedSpeedup>> groups;
  for (const KnownSpeedup& known : speedups) {
    if (known.is_triton()) {
      groups["Triton"].emplace_back(known, constants);
      continue;
    }
    for (const std::string& name :
         {std::string("all"), fmt::format("level {}", known.level), known.conditions.gpu.name}) {
      groups[name].emplace_back(known, constants);
    }
  }
  Json errors;
  for (const auto& [name, group] : groups) errors[name] = errors_of_group(group, spreads);
  return errors;
}

}  // namespace warpmark
