#include "results/exchange/baseline_times.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/problem/python_files.h"
#include "core/support/text.h"
#include "results/exchange/kernelbench_record.h"
#include "results/exchange/python_data.h"

namespace warpmark {

namespace fs = std::filesystem;

BaselineTimes::BaselineTimes(const fs::path& path) {
  const Json levels = read_python_json(path);
  try {
    if (!levels.is_object()) throw UsageError("it is not an object with a key for each level");
    for (const auto& problems : levels.items()) {
      const auto level = level_of_folder(problems.key());
      if (!level || !problems.value().is_object()) {
        throw UsageError(fmt::format("'{}' is not a level", truncate_text(problems.key(), 40)));
      }
      for (const auto& problem : problems.value().items()) {
        const Json& statistics = problem.value();
        if (statistics.is_null()) continue;
        if (!statistics.contains("mean")) throw UsageError(problem.key() + " has no `mean`");
        if (const auto mean_ms = milliseconds_in(statistics, "mean")) {
          times_ms_[{*level, problem.key()}] = *mean_ms;
        }
        if (hardware_.empty()) hardware_ = hardware_of(statistics);
      }
    }
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{} is not a file of KernelBench's baseline times: {}",
                                 path.string(), error.what()));
  }
}

std::optional<double> BaselineTimes::reference_ms(const RunProblem& problem) const {
  const auto time = times_ms_.find({problem.level, kernelbench_file_name(problem)});
  return time == times_ms_.end() ? std::nullopt : std::optional(time->second);
}

std::string baseline_file_name(Baseline baseline) {
  return baseline == Baseline::eager ? "baseline_time_torch.json"
                                     : "baseline_time_torch_compile_inductor_default.json";
}

std::string kernelbench_file_name(const RunProblem& problem) {
  return fmt::format("{}_{}.py", problem.number(), problem.name);
}

std::vector<fs::path> find_baseline_files(const fs::path& checkout, Baseline baseline,
                                          const std::string& hardware) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const auto& machine : fs::directory_iterator(checkout / "results/timing", ignored)) {
    const fs::path path = machine.path() / baseline_file_name(baseline);
    if (fs::exists(path, ignored) && BaselineTimes(path).hardware() == hardware) {
      found.push_back(path);
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace warpmark
