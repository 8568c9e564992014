#include "reference/oracle.h"

#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>
#include <gmock/gmock.h>

#include "compiler/compiler.h"
#include "core/support/files.h"
#include "core/support/locations.h"
#include "device/device.h"
#include "reference/compiled_problem.h"
#include "reference/strict_rule.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::Optional;

CompiledProblem load_problem(const std::string& id) {
  const ProblemFile file = Catalog::built_in().find(id);
  static const Compiler compiler(cache_folder());
  return {file, compiler.compile_problem(file), Settings(), compiler};
}

std::optional<std::string> find_mismatch(const at::Tensor& actual, const at::Tensor& expected,
                                         const Tolerance& tolerance) {
  return describe_mismatch(actual, expected, tolerance, measure_error(actual, expected, tolerance));
}

class OracleTest : public testing::Test {
 protected:
  static bool passes(const at::Tensor& output, const Expectation& expectation) {
    return !find_mismatch(output, expectation.values[0], expectation.tolerances[0]);
  }

  std::unique_ptr<Device> device = open_device({});
};

TEST(Comparison, SaysHowManyElementsAreWrongAndWhichIsWorst) {
  const at::Tensor expected = at::tensor({1.0, 2.0, 3.0, 4.0}).view({2, 2});
  EXPECT_EQ(
      find_mismatch(at::tensor({1.0, 2.5, 9.0, 4.001}).view({2, 2}), expected, {1, 0.01}),
      "2 of 4 elements are wrong; the worst, at [1, 0], is 9 where 3 is expected, to within 0.04");
  EXPECT_EQ(find_mismatch(expected, expected, {}), std::nullopt);
}

TEST(Comparison, NeverPassesNanOrInfinity) {
  const Tolerance loose{1, 1e30};
  EXPECT_THAT(find_mismatch(at::tensor(std::nan("")), at::tensor(1.0), loose),
              Optional(HasSubstr("is nan where 1")));
  EXPECT_TRUE(find_mismatch(at::tensor(HUGE_VAL), at::tensor(1.0), loose));
}

TEST(Comparison, CatchesASmallErrorEverywhere) {
  EXPECT_THAT(find_mismatch(at::tensor({0.002, 0.002}), at::tensor({0.0, 0.0}), {1, 0.008, 0.001}),
              Optional(HasSubstr("root-mean-square relative error is 0.002")));
}

TEST(Comparison, ReachesTheLastChunk) {
  const at::Tensor expected = at::zeros({(1 << 24) + 5});
  const at::Tensor actual = expected.clone();
  actual[-1].fill_(1);
  EXPECT_THAT(find_mismatch(actual, expected, {}), Optional(HasSubstr("at [16777220]")));
}

TEST(StrictRule, AllowsMoreForLongerSumsUpToACap) {
  EXPECT_DOUBLE_EQ(summation_allowance(16384), 0x1p-16 + 256 * 0x1p-24);
  EXPECT_DOUBLE_EQ(summation_allowance(1 << 30), 0x1p-16 + 0x1p-10);
}

TEST_F(OracleTest, StrictPassesAnotherOrderOfSummationAndRefusesHalfPrecision) {
  const CompiledProblem problem = load_problem("1/1");
  const Oracle oracle(problem, Protocol::strict, 1);
  for (const auto family : {InputFamily::normal, InputFamily::scaled, InputFamily::spiked}) {
    const Expectation expectation = oracle.expect(family, 2).value();
    const at::Tensor& a = expectation.inputs[0];
    const at::Tensor& b = expectation.inputs[1];
    at::Tensor serial = a.new_zeros(a.sizes());
    for (std::int64_t k = a.size(1) - 1; k >= 0; --k) serial += a.select(1, k).outer(b[k]);
    EXPECT_TRUE(passes(serial, expectation));
    EXPECT_FALSE(passes(a.to(at::kHalf).to(at::kFloat).matmul(b), expectation));
  }
}

TEST_F(OracleTest, ZerosPassASoftmaxOnlyUnderThePapersTolerance) {
  const CompiledProblem problem = load_problem("1/23");
  const auto zeros_pass = [&](Protocol protocol, InputFamily family) {
    const Expectation expectation = Oracle(problem, protocol, 1).expect(family, 2).value();
    return passes(expectation.inputs[0].mul(0), expectation);
  };
  EXPECT_TRUE(zeros_pass(Protocol::kernelbench_v0, InputFamily::uniform));
  EXPECT_FALSE(zeros_pass(Protocol::kernelbench, InputFamily::uniform));
  EXPECT_FALSE(zeros_pass(Protocol::strict, InputFamily::normal));
}

class SharedTolerances : public OracleTest {
 protected:
  struct Round {
    Tolerance tolerance;
    std::int64_t flops;
    // Whether the reference ran in float32, and not only in float64.
    bool was_measured;
  };

  // Counts the reference's runs in float32.
  class Watched final : public LoadedProblem {
   public:
    Watched() : LoadedProblem("2/40", Precision::fp32) {}
    const Problem& declaration() const override { return problem_.declaration(); }
    ProblemDescription describe() const override { return problem_.describe(); }
    std::vector<OperatorWork> operators() const override { return problem_.operators(); }
    void run_own_code(const std::function<void()>& action) const override { action(); }
    std::string place_of_non_finite(const std::function<void()>& /*action*/) const override {
      return "";
    }
    Reference instantiate(const Weights::Map& weights, std::uint64_t seed) const override {
      return [this, forward = problem_.instantiate(weights, seed)](const Tensors& inputs) {
        narrow_runs += inputs[0].scalar_type() == at::kFloat ? 1 : 0;
        return forward(inputs);
      };
    }

    mutable int narrow_runs = 0;

   private:
    CompiledProblem problem_ = load_problem("2/40");
  };

  Round play(std::uint64_t seed, const std::string& key = "key") {
    KnownErrors known(cache.path(), key);
    problem.narrow_runs = 0;
    const Oracle oracle(problem, Protocol::strict, 1, InputFamily::normal, &known);
    const Expectation expectation = oracle.expect(InputFamily::normal, seed).value();
    known.store();
    return {expectation.tolerances.at(0), expectation.flops, problem.narrow_runs > 0};
  }

  TemporaryFolder cache;
  Watched problem;
};

TEST_F(SharedTolerances, AreTheSameToTheLastBitAndOnlyForTheSameInputs) {
  const Round first = play(2);
  const Round again = play(2);
  EXPECT_TRUE(first.was_measured);
  EXPECT_FALSE(again.was_measured);
  const auto [floor, max_error, rms_error] = first.tolerance;
  EXPECT_THAT(again.tolerance, testing::FieldsAre(floor, max_error, rms_error));
  EXPECT_EQ(again.flops, first.flops);
  EXPECT_TRUE(play(3).was_measured);
  EXPECT_TRUE(play(2, "another").was_measured);
}

TEST_F(SharedTolerances, ThatAreDamagedOrCannotBeStoredAreMeasuredAgain) {
  play(2);
  write_file(cache.path() / "tolerances/key/rounds.json", "{\"cut");
  EXPECT_TRUE(play(2).was_measured);
  EXPECT_FALSE(play(2).was_measured);
  std::filesystem::remove_all(cache.path() / "tolerances");
  write_file(cache.path() / "tolerances", "in the way");
  EXPECT_TRUE(play(2).was_measured);
}

TEST_F(OracleTest, DrawsFollowFromTheSeedAlone) {
  const CompiledProblem problem = load_problem("1/95");
  const auto draw = [&](std::uint64_t seed) {
    return draw_inputs(problem, InputFamily::normal, seed);
  };
  EXPECT_TRUE(draw(1)[0].equal(draw(1)[0]));
  EXPECT_FALSE(draw(1)[0].equal(draw(2)[0]));
  const at::Tensor targets = draw(1)[1];
  EXPECT_EQ(targets.scalar_type(), at::kLong);
  EXPECT_THAT(targets.max().item<std::int64_t>(),
              testing::AllOf(testing::Gt(300), testing::Lt(320)));
}

TEST_F(OracleTest, OnlyStrictRandomisesAnAffineStep) {
  const CompiledProblem problem = load_problem("1/40");
  const auto spread = [&](Protocol protocol) {
    return draw_weights(problem, protocol, 1).at("ln.weight").std().item<double>();
  };
  EXPECT_EQ(spread(Protocol::kernelbench), 0);
  EXPECT_GT(spread(Protocol::strict), 0.1);
}

}  // namespace
}  // namespace warpmark
