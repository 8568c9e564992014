#include "harness/arguments/slurm_options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/support/text.h"

namespace warpmark::slurm {
namespace {

// With any of these, the array could not be found again or followed.
constexpr std::array reserved_options{"--array", "-a", "--job-name", "-J", "--output", "-o",
                                      "--error", "-e", "--clusters", "-M", "--wrap",   "--cluster",
                                      "--wait",  "-W", "--test-only"};

bool is_digits(const std::string& text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
}

}  // namespace

Options options_from(const GivenValues& table) {
  Options options{.partition = fmt::to_string(fmt::join(table.items("partition"), ",")),
                  .gpus = table.whole_number<int>("gpus"),
                  .gpu_type = table.text("gpu_type").value_or(""),
                  .cpus = table.whole_number<int>("cpus"),
                  .time_limit = table.text("time").value_or(""),
                  .extra_arguments = table.items("options"),
                  .tasks_at_once = table.whole_number<int>("tasks_at_once")};
  options.tasks = table.whole_number<int>("tasks").value_or(options.tasks);
  if (options.gpus == 0 && !options.gpu_type.empty()) {
    throw UsageError(table.origin("gpu_type") + ": it needs gpus of 1 or more");
  }
  return options;
}

std::string checked_time_limit(const std::string& item) {
  if (to_lower(item) == "unlimited" || to_lower(item) == "infinite") return "UNLIMITED";
  const std::vector<std::string> days_and_rest = split(item, '-');
  const std::vector<std::string> parts = split(days_and_rest.back(), ':');
  const bool has_good_days =
      days_and_rest.size() == 1 || (days_and_rest.size() == 2 && is_digits(days_and_rest.front()));
  if (has_good_days && parts.size() <= 3 && std::ranges::all_of(parts, is_digits)) return item;
  throw UsageError(R"(give minutes, "HOURS:MINUTES:SECONDS" or "DAYS-HOURS")");
}

std::string checked_sbatch_option(const std::string& item) {
  const bool is_long = item.starts_with("--");
  const std::size_t name_end = is_long ? std::min(item.find_first_of("= "), item.size()) : 2;
  if (!item.starts_with('-') || item == "-" || (is_long && name_end == 2)) {
    throw UsageError(R"(give each option with its value as one item, as in "--mem=32G")");
  }
  const std::string name = item.substr(0, name_end);
  if (std::ranges::count(reserved_options, name) > 0) {
    throw UsageError(fmt::format("{} would keep Warpmark from following the array", name));
  }
  if (item.find(" -") != std::string::npos) {
    throw UsageError("give each option as an item of its own, in a list");
  }
  if (name_end == item.size() || item[name_end] != ' ') return item;
  const std::string_view value = trim(std::string_view(item).substr(name_end));
  return fmt::format("{}{}{}", name, is_long ? "=" : "", value);
}

}  // namespace warpmark::slurm
