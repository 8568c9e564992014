#include "reference/round_plan.h"

#include <c10/util/accumulate.h>

#include <algorithm>

namespace warpmark {
namespace {

std::int64_t elements_of(const TensorDescription& tensor) {
  return c10::multiply_integers(tensor.shape);
}

// Those that forward only updates come after it.
bool returns_one_tensor(const ProblemDescription& problem) {
  const auto is_returned = [](const TensorDescription& output) {
    return !output.updated_operand();
  };
  return std::ranges::count_if(problem.outputs, is_returned) == 1;
}

// Elsewhere sparse inputs leave norms with next to no variance, which honest answers cannot bear.
bool reduces_to_one_number(const ProblemDescription& problem) {
  return returns_one_tensor(problem) && elements_of(problem.outputs[0]) == 1 &&
         std::ranges::any_of(problem.inputs, [](const TensorDescription& input) {
           return elements_of(input) >= min_sparse_elements;
         });
}

// Roundings that go both ways cancel in a norm's variance, and in a few means. The values of
// a lopsided draw tie more often, which only an index would show.
bool averages_roundings_away(const ProblemDescription& problem) {
  constexpr std::int64_t min_terms = 256;
  if (!returns_one_tensor(problem) || !problem.outputs[0].dtype.starts_with("float")) return false;
  return problem.has_epsilon ||
         std::ranges::any_of(problem.inputs, [&](const TensorDescription& input) {
           return elements_of(input) >= min_terms * elements_of(problem.outputs[0]);
         });
}

}  // namespace

std::vector<std::vector<InputFamily>> round_plan(const Settings& settings,
                                                 const ProblemDescription& problem) {
  using enum InputFamily;
  if (settings.protocol != Protocol::strict) return {std::vector(5, uniform)};
  std::vector<std::vector<InputFamily>> plan{{normal, scaled}};
  if (settings.precision == Precision::fp32) {
    if (averages_roundings_away(problem)) plan[0] = {normal, lopsided};
    if (problem.has_exponential) plan[0].insert(plan[0].end() - 1, steep);
    if (problem.has_epsilon) plan.push_back({faint});
    if (problem.works_at_any_scale) plan.push_back({huge});
  }
  plan.push_back(reduces_to_one_number(problem) ? std::vector{spiked, sparse, normal}
                                                : std::vector{spiked, normal});
  return plan;
}

}  // namespace warpmark
