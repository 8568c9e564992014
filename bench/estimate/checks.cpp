#include "bench/estimate/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/estimate/launch_case.h"
#include "bench/estimate/operator_rows.h"
#include "bench/estimate/stored_counters.h"
#include "core/statistics.h"
#include "core/text.h"
#include "profiler/estimate.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

using Traces = std::map<std::string, std::vector<OperatorWork>>;

Traces read_traces(const fs::path& path) {
  Traces traces;
  for (const Json& line : read_json_lines(path)) {
    for (const Json& row : line.at("operators")) traces[line.at("id")].push_back(operator_of(row));
  }
  return traces;
}

// The driver's "NVIDIA H100 80GB HBM3" is the data files' "H100".
GpuSpec gpu_of(const Json& line) {
  return load_gpu_spec(split(line.at("gpu").get<std::string>(), ' ').at(1));
}

void add_by_number(Check& check, const std::string& problem_id, KnownTime known) {
  const bool is_odd = (problem_id.back() - '0') % 2 == 1;
  (is_odd ? check.fitted : check.held_out).push_back(std::move(known));
}

void add_reference(Check& check, const std::string& id, double time_us, const Traces& traces,
                   const GpuSpec& gpu) {
  // What a torch.nn module adds to the host's time for each operator, by the fitted half.
  const double python_us = check.has_spans ? 0 : 20;
  const auto estimate_us = [gpu, python_us,
                            operators = traces.at(id)](const CostConstants& constants) {
    std::vector<Cost> steps;
    steps.reserve(operators.size());
    for (const OperatorWork& work : operators) {
      steps.push_back(cost_of(work, gpu, constants));
      steps.back().issue_us += python_us;
    }
    return estimate_call_us(steps, constants);
  };
  add_by_number(check, id, {id, time_us, estimate_us});
}

using Step = std::function<Cost(const CostConstants&)>;

Step step_of(const Json& stored, const GpuSpec& gpu) {
  if (stored.contains("operator")) {
    return [gpu, work = operator_of(stored["operator"])](const CostConstants& constants) {
      return cost_of(work, gpu, constants);
    };
  }
  const EmulatedWork work{.blocks = stored.at("blocks"),
                          .counters = stored.at("counters"),
                          .block = {stored.at("threads").get<std::uint32_t>()}};
  const KernelResources resources{.registers_per_thread = stored.at("registers"),
                                  .static_shared_bytes = stored.at("shared_bytes")};
  return [=](const CostConstants& constants) { return cost_of(work, resources, gpu, constants); };
}

// The leaderboard did not flush L2. In round figures, that delivers four times as much as device
// memory, and answers in a third of the time.
CostConstants with_warm_cache(CostConstants constants) {
  constants.memory_share *= 4;
  constants.wait_per_missed_batch /= 3;
  for (auto& [name, kind] : constants.operators) kind.memory_share *= 4;
  return constants;
}

Check leaderboard_check(const fs::path& folder) {
  // Those times are between events around a call from Python. One launch on a megabyte, which
  // spans about 3 us, is mostly listed at 15 to 16 us.
  constexpr double python_call_us = 12;
  const GpuSpec gpu = load_gpu_spec("L40S");
  Check check{"leaderboard answers, L40S"};
  for (const Json& line : read_json_lines(folder / "leaderboard.jsonl")) {
    std::vector<Step> steps;
    bool stays_in_l2 = true;
    for (const Json& stored : line.at("steps")) {
      steps.push_back(step_of(stored, gpu));
      stays_in_l2 = stays_in_l2 &&
                    stored.value("/counters/footprint_bytes"_json_pointer, 0L) < gpu.l2_bytes / 2;
    }
    const auto estimate_us = [steps, stays_in_l2](const CostConstants& cold) {
      const CostConstants constants = stays_in_l2 ? with_warm_cache(cold) : cold;
      std::vector<Cost> costs;
      costs.reserve(steps.size());
      for (const Step& step : steps) costs.push_back(step(constants));
      return python_call_us + estimate_call_us(costs, constants);
    };
    add_by_number(check, line.at("id"),
                  {line.at("answer"), 1000 * line.at("time_ms").get<double>(), estimate_us});
  }
  return check;
}

Check published_check(const fs::path& folder, const std::string& gpu_name) {
  Check check{"references, full size, " + gpu_name};
  const Traces traces = read_traces(folder / "full_operators.jsonl");
  const GpuSpec gpu = load_gpu_spec(gpu_name);
  for (const Json& line : read_json_lines(folder / "published_times_ms.jsonl")) {
    if (!line.contains(gpu_name)) continue;
    add_reference(check, line.at("id"), 1000 * line[gpu_name].get<double>(), traces, gpu);
  }
  return check;
}

Check small_check(const fs::path& folder) {
  const Traces traces = read_traces(folder / "small_operators.jsonl");
  const std::vector<Json> lines = read_json_lines(folder / "h100/small_times.jsonl");
  const GpuSpec gpu = gpu_of(lines.at(0));
  Check check{"references, small size, " + gpu.name, /*has_spans=*/true};
  for (const Json& line : lines)
    add_reference(check, line.at("id"), line.at("time_us"), traces, gpu);
  return check;
}

Check kernel_check(const fs::path& folder) {
  const std::vector<Json> lines = read_json_lines(folder / "h100/kernels.jsonl");
  const GpuSpec gpu = gpu_of(lines.at(0));
  Check check{"kernels, " + gpu.name, /*has_spans=*/true};
  std::map<std::string, std::size_t> numbers;
  for (const Json& line : lines) {
    const LaunchCase launch = line;
    const auto estimate_us = [launch, step = step_of(line, gpu)](const CostConstants& constants) {
      return estimate_call_us(std::vector(launch.launches, step(constants)), constants);
    };
    const std::size_t number = numbers.try_emplace(launch.kernel, numbers.size()).first->second;
    (number % 2 == 0 ? check.fitted : check.held_out)
        .push_back({fmt::format("{} {} {} {} x{}", launch.kernel, launch.m, launch.n, launch.k,
                                launch.launches),
                    line.at("time_us"), estimate_us});
  }
  return check;
}

// Less their mean.
std::vector<double> centred_ranks(const std::vector<double>& values) {
  std::vector<double> ranks;
  ranks.reserve(values.size());
  for (const double value : values) {
    const auto below = std::ranges::count_if(values, [&](double other) { return other < value; });
    const auto above = std::ranges::count_if(values, [&](double other) { return other > value; });
    ranks.push_back(static_cast<double>(below - above) / 2);
  }
  return ranks;
}

}  // namespace

std::vector<Check> load_checks(const fs::path& data_folder) {
  Check other_card = published_check(data_folder, "H100-PCIe");
  // Nothing is fitted to it, to show how the constants carry over to another card.
  other_card.fitted.clear();
  return {published_check(data_folder, "H100"), other_card, leaderboard_check(data_folder)};
}

std::vector<Check> load_recorded_checks(const fs::path& data_folder) {
  return {small_check(data_folder), kernel_check(data_folder)};
}

double rank_correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const auto dot = [](const std::vector<double>& x, const std::vector<double>& y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  };
  const std::vector<double> x = centred_ranks(a);
  const std::vector<double> y = centred_ranks(b);
  return dot(x, y) / std::sqrt(dot(x, x) * dot(y, y));
}

Json errors_of(const std::vector<KnownTime>& times, const CostConstants& constants) {
  std::vector<double> real_us;
  std::vector<double> estimated_us;
  std::vector<double> factors;
  for (const KnownTime& known : times) {
    real_us.push_back(known.time_us);
    estimated_us.push_back(known.estimate_us(constants));
    factors.push_back(std::exp(std::abs(std::log(estimated_us.back() / known.time_us))));
  }
  std::ranges::sort(factors);
  const auto rounded = [](double value) { return std::round(1000 * value) / 1000; };
  return {{"times", times.size()},
          {"rank_correlation", rounded(rank_correlation(real_us, estimated_us))},
          {"median_factor", rounded(median(factors))},
          {"ninetieth_percentile_factor", rounded(factors.at((9 * factors.size() + 9) / 10 - 1))},
          {"worst_factor", rounded(factors.back())}};
}

}  // namespace warpmark
