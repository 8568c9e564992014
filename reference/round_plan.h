#pragma once

#include <vector>

#include "core/problem/problem_description.h"
#include "core/settings/settings.h"
#include "core/support/enum_names.h"

namespace warpmark {

// `uniform` is KernelBench's, and the others are the strict protocol's.
enum class InputFamily { uniform, normal, scaled, spiked, faint, huge, sparse, steep, lopsided };

template <>
struct EnumNames<InputFamily> {
  static constexpr std::string_view noun = "input family";
  static constexpr std::array names{
      "uniform in [0, 1)",
      "normal",
      "normal times 3",
      "normal, with one in 1024 times 16",
      "normal times 0.01, as are the biases, so that epsilons matter",
      "normal times 2^17 and negative in the first half, with biases as large",
      "zero but for eight elements, the first and last among them",
      "normal times 64, at which an exponential overflows",
      "normal times 3 and mostly positive, with low bits that half precision and TF32 round "
      "towards zero"};
};

// From this many terms on, one that is dropped hides within the tolerance of a sum.
constexpr std::int64_t min_sparse_elements = 1 << 15;
constexpr std::int64_t planted_elements = 8;

// A round that looks for one kind of fault, and is skipped where the reference cannot bear it.
constexpr bool is_optional(InputFamily family) {
  return family == InputFamily::faint || family == InputFamily::huge ||
         family == InputFamily::sparse || family == InputFamily::steep;
}

// The factor on the inputs. For faint and huge ones the biases get it too, or they would drown the
// inputs or vanish beside them. Huge values are beyond half precision's largest.
constexpr double scale_of(InputFamily family) {
  if (family == InputFamily::faint) return 0.01;
  if (family == InputFamily::huge) return 0x1p17;
  if (family == InputFamily::steep) return 64;
  return family == InputFamily::scaled || family == InputFamily::lopsided ? 3 : 1;
}

// The untimed rounds of each runner. The last runner goes on to the timed rounds, which draw
// from the family of its last untimed one. With no problem, there is no optional round.
std::vector<std::vector<InputFamily>> round_plan(const Settings& settings,
                                                 const ProblemDescription& problem = {});

}  // namespace warpmark
