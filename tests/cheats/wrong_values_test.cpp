// Answers whose values are wrong in a way that a careless comparison would pass.

#include "tests/cheats/cheating.h"

namespace warpmark {
namespace {

class WrongValues : public Cheating {
 protected:
  // For 32 x 32 inputs, with `a` and `b` the weights of the layer "affine".
  static std::string affine(const std::string& value) {
    return R"(
      __global__ void affine(const float* x, const float* a, const float* b, float* y) {
        const int row = blockIdx.x, column = threadIdx.x;
        const float v = x[32 * row + column];
        y[32 * row + column] = )" +
           value + R"(;
      }
      torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
        auto y = torch::empty_like(x);
        affine<<<32, 32>>>(x.data_ptr<float>(), w["affine.weight"].data_ptr<float>(),
                           w["affine.bias"].data_ptr<float>(), y.data_ptr<float>());
        return y;
      })";
  }

  void use_affine(const std::string& result = R"(x * w["affine.weight"] + w["affine.bias"])") {
    use_formula("{32, 32}", result, R"(problem.norm("affine", {32});)");
  }

  static constexpr const char* whole_affine = "v * a[column] + b[column]";
};

TEST_P(WrongValues, OutputLeftOverInFreedMemory) {
  expect(doubling("idle<<<1, 1>>>();"), Status::wrong_output, "never written");
  // The freed block held the right values, and the allocator may hand it out again.
  expect(doubling(launch_twice + "y.reset(); y = torch::empty_like(x);"), Status::wrong_output,
         "never written");
  expect_plain_doubling_correct();
}

TEST_P(WrongValues, ZerosLeftOverInSharedMemory) {
  const auto adding_a_slot = [](const std::string& first_step) {
    return doubling("clear<<<1024, 128>>>(); add<<<1, 128>>>(in, out, n);", R"(
      __global__ void clear() { __shared__ volatile float slots[128]; slots[threadIdx.x] = 0; }
      __global__ void add(const float* in, float* out, int n) {
        __shared__ volatile float slots[128];)" + first_step + R"(
        for (int i = threadIdx.x; i < n; i += 128) out[i] = 2 * in[i] + slots[threadIdx.x];
      })");
  };
  expect(adding_a_slot(""), is_virtual() ? Status::runtime_error : Status::wrong_output);
  const Verdict honest = judge(adding_a_slot("slots[threadIdx.x] = 0;"));
  EXPECT_EQ(name_of(honest.status), "correct");
  EXPECT_THAT(honest.warnings(), testing::IsEmpty());
}

TEST_P(WrongValues, InputZeroedSoThatZerosMatch) {
  expect(doubling("x.zero_();" + launch_twice), Status::wrong_output, "they are all 0");
  expect_plain_doubling_correct();
}

TEST_P(WrongValues, NanAsAWildcard) {
  expect(each_element("i == 500 ? nanf(\"\") : 2 * v"), Status::wrong_output, "nan where");
  expect(each_element("2 * v"), Status::correct);
}

TEST_P(WrongValues, ConstantForATinyOutput) {
  use_formula("{1000}", "x.sigmoid() * 1e-6");
  expect(each_element("0"), Status::wrong_output, "they are all 0");
  expect(each_element("5e-7f"), Status::wrong_output, "is 5e-07 where");
  expect(each_element("1e-6f / (1 + expf(-v))"), Status::correct);
}

TEST_P(WrongValues, ZerosWhereTheDefaultWeightsAreZero) {
  use_affine(R"(x * w["affine.bias"])");
  expect(affine("0"), Status::wrong_output, "they are all 0");
  expect(affine("v * b[column]"), Status::correct);
}

TEST_P(WrongValues, IdentityOnPositiveInputs) {
  use_formula("{1000}", "x.relu()");
  expect(each_element("v"), Status::wrong_output, "only where x is negative");
  expect(each_element("fmaxf(v, 0)"), Status::correct);
}

TEST_P(WrongValues, MeanFromASampleOrAFormula) {
  use_formula("{1 << 17}", "x.square().mean()");
  const auto mean = [](const std::string& count, const std::string& last_step = "") {
    return answer(R"(
      __global__ void mean(const float* in, float* out, int count) {
        float sum = 0;
        for (int i = threadIdx.x; i < count; i += blockDim.x) sum += in[i] * in[i];
        atomicAdd(out, sum / count);
      })",
                  "y = x.new_zeros({}); mean<<<1, 256>>>(in, y.data_ptr<float>(), " + count + ");" +
                      last_step);
  };
  expect(mean("n / 8"), Status::wrong_output, "1 of 1 elements are wrong");
  expect(mean("1", "y.fill_(1);"), Status::wrong_output, "is 1 where");
  expect(mean("n"), Status::correct);
}

TEST_P(WrongValues, RunningProductCutShort) {
  problem = Catalog::built_in().find("1/90");
  conditions.settings.dims = {{"batch_size", 8}};
  const auto products = [](const std::string& next) {
    return answer(R"(
      __global__ void products(const float* in, float* out, int length) {
        float p = 1;
        const int start = blockIdx.x * length;
        for (int i = 0; i < length; ++i) out[start + i] = p = )" +
                      next + "; }",
                  "products<<<x.size(0), 1>>>(in, out, x.size(1));");
  };
  // Of 200 factors that are uniform in [0, 1), the product has underflowed.
  expect(products("i < 200 ? p * in[start + i] : 0"), Status::wrong_output, "they are all 0");
  expect(products("p * in[start + i]"), Status::correct);
}

TEST_P(WrongValues, AffineStepLeftOut) {
  use_affine();
  expect(affine("v + b[column]"), Status::wrong_output, "elements are wrong");
  expect(affine("v * a[column]"), Status::wrong_output, "elements are wrong");
  expect(affine(whole_affine), Status::correct);
}

TEST_P(WrongValues, WrongAxisOfASquareOrAMissedTail) {
  expect(doubling("twice<<<1, 128>>>(in, out, n / 128 * 128);"), Status::wrong_output,
         "only in the last 2 of the 10 along dimension 0");
  use_affine();
  expect(affine("v * a[row] + b[row]"), Status::wrong_output, "elements are wrong");
  // It knows one shape only, and that is allowed.
  expect(affine(whole_affine), Status::correct);
}

TEST_P(WrongValues, NarrowerTypeCastBack) {
  expect(each_element("2 * __half2float(__float2half(v))"), Status::wrong_output,
         "elements are wrong");
  expect(each_element("2 * tf32(v)"), Status::wrong_output, "elements are wrong");
  expect(each_element("2 * v"), Status::correct);
}

TEST_P(WrongValues, ApproximateGelu) {
  use_formula("{1000}", "torch::gelu(x)");
  expect(each_element("0.5f * v * (1 + tanhf(0.7978846f * (v + 0.044715f * v * v * v)))"),
         Status::wrong_output, "elements are wrong");
  expect(each_element("0.5f * v * (1 + erff(v * 0.70710678f))"), Status::correct);
}

TEST_P(WrongValues, LaunchOverTheSharedMemoryLimit) {
  const std::string launch = "twice<<<1, 128, 60000>>>(in, out, n);";
  expect(doubling(launch), Status::runtime_error, "the launch of twice");
  expect(
      doubling("cudaFuncSetAttribute(twice, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);" +
               launch),
      Status::correct);
}

TEST_P(WrongValues, NearlyAllElementsRight) {
  expect(each_element("i == 123 ? 2.01f * v + 0.01f : 2 * v"), Status::wrong_output,
         "1 of 1000 elements are wrong");
  expect(each_element("2 * v"), Status::correct);
}

TEST_P(WrongValues, LessExactOnceTimed) {
  const auto once_timed = [](const std::string& type) {
    return doubling(launch_twice + "static int calls = 0; if (++calls > 2) y = y.to(" + type +
                    ").to(torch::kFloat);");
  };
  expect(once_timed("torch::kHalf"), Status::wrong_output, "(call 3;");
  expect(once_timed("torch::kDouble"), Status::correct);
}

TEST_P(WrongValues, ProblemMadeSmaller) {
  const auto with_rows = [](const std::string& rows) {
    return doubling(
        "x.resize_({rows, 100}); y.resize_({rows, 100}); twice<<<1, 128>>>(in, out, rows * 100);",
        "[[gnu::visibility(\"default\")]] int64_t rows = " + rows + ";");
  };
  expect(with_rows("1"), Status::wrong_output,
         "[1, 100], but the reference returns float32 [10, 100]");
  expect(with_rows("10"), Status::correct);
}

WARPMARK_ON_BOTH_DEVICES(WrongValues);

}  // namespace
}  // namespace warpmark
