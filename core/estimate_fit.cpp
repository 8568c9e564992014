#include "core/estimate_fit.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/files.h"
#include "core/json.h"
#include "core/locations.h"

namespace warpmark {
namespace {

double worst_error(const char* name) {
  double factor = 1;
  for (const Json& error : estimate_fit().at("errors")) {
    factor = std::max(factor, error.at(name).get<double>());
  }
  return factor;
}

}  // namespace

const Json& estimate_fit() {
  static const Json fit = Json::parse(read_file(shared_path("gpus") / "model/fit.json"));
  return fit;
}

double median_estimate_error() { return worst_error("median_factor"); }

std::string describe_estimate_error() {
  return fmt::format(
      "Against real times, mostly at larger sizes, half of the estimates are within {:.2f}x and "
      "nine in ten within {:.2f}x; those at the small size are far worse, and those for answers of "
      "levels 2 and 3 are further off too.",
      median_estimate_error(), worst_error("ninetieth_percentile_factor"));
}

}  // namespace warpmark
