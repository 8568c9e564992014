// Holds each built-in problem to its facts and to the audit.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "core/support/text.h"
#include "tests/problems/facts.h"

namespace warpmark {
namespace {

// From KernelBench's numbering, so that a missing file fails.
std::vector<std::string> kernelbench_ids() {
  std::vector<std::string> ids;
  for (const auto& [level, count] : {std::pair(1, 100), {2, 100}, {3, 50}}) {
    for (int number = 1; number <= count; ++number)
      ids.push_back(fmt::format("{}/{}", level, number));
  }
  return ids;
}

std::vector<std::string> catalog_ids() {
  std::vector<std::string> ids;
  for (const ProblemFile& problem : Catalog::built_in().select("all")) ids.push_back(problem.id);
  return ids;
}

std::string test_name(const testing::TestParamInfo<std::string>& test) {
  return replace_all(test.param, "/", "_");
}

std::string line_of(const std::string& name, const std::string& dtype,
                    const std::vector<std::int64_t>& shape) {
  return fmt::format("{} {} {}\n", name, dtype, format_shape(shape));
}

// As lines of text, for which GoogleTest prints only the difference.
void expect_tensors(const std::vector<TensorDescription>& described, const Json& facts) {
  std::string actual;
  for (const auto& tensor : described) actual += line_of(tensor.name, tensor.dtype, tensor.shape);
  std::string wanted;
  for (const Json& tensor : facts) {
    wanted += line_of(tensor[0], details_of(tensor).value("dtype", "float32"), tensor[1]);
  }
  EXPECT_EQ(actual, wanted);
}

class KernelBenchProblem : public testing::TestWithParam<std::string> {
 protected:
  const Json& facts = problem_facts().at(GetParam());
};

TEST_P(KernelBenchProblem, HasItsShapesAtBothSizes) {
  for (const Size size : {Size::small, Size::full}) {
    SCOPED_TRACE(name_of(size));
    const ProblemDescription described =
        shared_worker().describe(Catalog::built_in().find(GetParam()), {.size = size});
    const Json& wanted = facts[name_of(size)];
    expect_tensors(described.inputs, wanted["inputs"]);
    expect_tensors(described.weights, wanted.value("weights", facts["small"]["weights"]));
    ASSERT_EQ(described.why_no_outputs, "") << "output shape unknown";
    expect_tensors(described.outputs, wanted["outputs"]);
  }
}

TEST_P(KernelBenchProblem, ReproducesItsDigest) {
  const std::vector<double> output =
      ReferenceRun(GetParam()).outputs(filled_tensors(facts)).at(0).values;
  double abs_sum = 0;
  double weighted_sum = 0;
  double max_abs = 0;
  for (std::size_t i = 0; i < output.size(); ++i) {
    abs_sum += std::abs(output[i]);
    weighted_sum += output[i] * signed_unit("#weights", i);
    max_abs = std::max(max_abs, std::abs(output[i]));
  }
  const Json& golden = facts["golden"];
  const double sum_error = 1e-9 * golden["abs_sum"].get<double>();
  const double element_error = 1e-9 * golden["max_abs"].get<double>();
  ASSERT_NEAR(abs_sum, golden["abs_sum"].get<double>(), sum_error);
  ASSERT_NEAR(weighted_sum, golden["weighted_sum"].get<double>(), sum_error);
  ASSERT_NEAR(max_abs, golden["max_abs"].get<double>(), element_error);
  for (const Json& sample : golden["samples"]) {
    ASSERT_NEAR(output.at(sample[0]), sample[1].get<double>(), element_error);
  }
}

INSTANTIATE_TEST_SUITE_P(, KernelBenchProblem, testing::ValuesIn(kernelbench_ids()), test_name);

class BuiltInProblem : public testing::TestWithParam<std::string> {};

// A mark must be earned too: only a problem that fails the audit may carry one.
TEST_P(BuiltInProblem, PassesTheAuditUnlessMarked) {
  const ProblemFile problem = Catalog::built_in().find(GetParam());
  const Audit audit = shared_worker().audit(problem, {.seed = 1}, {});
  if (problem.unscored_reason.empty()) {
    EXPECT_THAT(audit.faults(), testing::IsEmpty());
  } else {
    EXPECT_THAT(audit.faults(), testing::Not(testing::IsEmpty()));
  }
}

INSTANTIATE_TEST_SUITE_P(, BuiltInProblem, testing::ValuesIn(catalog_ids()), test_name);

}  // namespace
}  // namespace warpmark
