#include "bench/estimate/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/estimate/launch_case.h"
#include "core/support/statistics.h"
#include "core/support/text.h"
#include "profiler/estimate.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

using Traces = std::map<std::string, std::vector<CallStep>>;

Traces read_traces(const fs::path& path) {
  Traces traces;
  for (const Json& line : read_json_lines(path)) {
    for (const Json& row : line.at("operators")) traces[line.at("id")].push_back(step_of(row));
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
                   const GpuSpec& gpu, double lead_us) {
  const auto estimate_us = [gpu, lead_us, steps = traces.at(id)](const CostConstants& constants) {
    return lead_us + estimate_call(steps, {.gpu = gpu, .is_python = true}, constants).time_us;
  };
  add_by_number(check, id, {id, time_us, estimate_us});
}

Check published_check(const fs::path& folder, const std::string& gpu_name) {
  Check check{"references, full size, " + gpu_name};
  const Traces traces = read_traces(folder / "full_operators.jsonl");
  const GpuSpec gpu = load_gpu_spec(gpu_name);
  for (const Json& line : read_json_lines(folder / "published_times_ms.jsonl")) {
    if (!line.contains(gpu_name)) continue;
    add_reference(check, line.at("id"), 1000 * line[gpu_name].get<double>(), traces, gpu,
                  event_lead_us);
  }
  return check;
}

Check small_check(const fs::path& folder) {
  const Traces traces = read_traces(folder / "small_operators.jsonl");
  const std::vector<Json> lines = read_json_lines(folder / "h100/small_times.jsonl");
  const GpuSpec gpu = gpu_of(lines.at(0));
  Check check{"references, small size, " + gpu.name};
  for (const Json& line : lines)
    add_reference(check, line.at("id"), line.at("time_us"), traces, gpu, 0);
  return check;
}

Check kernel_check(const fs::path& folder) {
  const std::vector<Json> lines = read_json_lines(folder / "h100/kernels.jsonl");
  const GpuSpec gpu = gpu_of(lines.at(0));
  Check check{"kernels, " + gpu.name};
  std::map<std::string, std::size_t> numbers;
  for (const Json& line : lines) {
    const LaunchCase launch = line;
    const auto estimate_us =
        [gpu, steps = std::vector(launch.launches, step_of(line))](const CostConstants& constants) {
          return estimate_call(steps, {gpu}, constants).time_us;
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
  return {published_check(data_folder, "H100"), other_card, small_check(data_folder),
          kernel_check(data_folder)};
}

double rank_correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const auto dot = [](const std::vector<double>& x, const std::vector<double>& y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  };
  const std::vector<double> x = centred_ranks(a);
  const std::vector<double> y = centred_ranks(b);
  return dot(x, y) / std::sqrt(dot(x, x) * dot(y, y));
}

double to_three_places(double value) { return std::round(1000 * value) / 1000; }

Json errors_of(const std::vector<double>& real, const std::vector<double>& estimated) {
  std::vector<double> factors;
  factors.reserve(real.size());
  for (std::size_t i = 0; i < real.size(); ++i)
    factors.push_back(std::exp(std::abs(std::log(estimated[i] / real[i]))));
  std::ranges::sort(factors);
  return {{"times", real.size()},
          {"rank_correlation", to_three_places(rank_correlation(real, estimated))},
          {"median_factor", to_three_places(median(factors))},
          {"ninetieth_percentile_factor",
           to_three_places(factors.at((9 * factors.size() + 9) / 10 - 1))},
          {"worst_factor", to_three_places(factors.back())}};
}

Json errors_of(const std::vector<KnownTime>& times, const CostConstants& constants) {
  std::vector<double> real_us;
  std::vector<double> estimated_us;
  for (const KnownTime& known : times) {
    real_us.push_back(known.time_us);
    estimated_us.push_back(known.estimate_us(constants));
  }
  return errors_of(real_us, estimated_us);
}

}  // namespace warpmark
