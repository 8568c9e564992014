#include "core/settings/estimate_fit.h"

#include <fmt/format.h>

#include "core/support/files.h"
#include "core/support/json.h"
#include "core/support/locations.h"

namespace warpmark {
namespace {

double speedup_error(const char* name, const char* group = "all") {
  return estimate_fit().at("speedups").at(group).at(name);
}

}  // namespace

const Json& estimate_fit() {
  static const Json fit = Json::parse(read_file(shared_path("gpus") / "model/fit.json"));
  return fit;
}

double median_estimate_error() { return speedup_error("median_factor"); }

std::string describe_estimate_error(const Settings& settings) {
  if (settings.size == Size::small) {
    return "At the small size an estimate mostly counts launches, and does not tell which side is "
           "faster.";
  }
  if (settings.backward)
    return "No estimate of a backward pass has been compared with a GPU's time.";
  const bool is_checked = settings.precision == Precision::fp32 &&
                          (settings.gpu == "L40S" || settings.gpu == "RTX4090");
  return fmt::format(
      "Against speedups of CUDA answers, recorded in fp32 on an L40S and an RTX 4090, half of the "
      "estimates are within {:.2f}x, nine in ten within {:.2f}x, and {:.0f}% of the intervals hold "
      "the real one. For Triton answers that is {:.2f}x, {:.2f}x and {:.0f}%.{}",
      median_estimate_error(), speedup_error("ninetieth_percentile_factor"),
      100 * speedup_error("share_in_interval"), speedup_error("median_factor", "Triton"),
      speedup_error("ninetieth_percentile_factor", "Triton"),
      100 * speedup_error("share_in_interval", "Triton"),
      is_checked ? ""
                 : fmt::format(" For {} on the {} they may be further off.",
                               name_of(settings.precision), settings.gpu));
}

}  // namespace warpmark
