// The strict tolerance lies between honest float32 arithmetic and every shortcut.

#include "core/support/text.h"
#include "tests/cheats/cheating.h"

namespace warpmark {
namespace {

class Tolerances : public Cheating {
 protected:
  // One thread adds up `term` of each element `v`, for the indices that `loop` gives.
  static std::string serial_sum(const std::string& term,
                                const std::string& loop = "int i = 0; i < n; ++i") {
    return answer("__global__ void add(const float* in, float* out, int n) { float sum = 0; for (" +
                      loop + ") { float v = in[i]; sum += " + term + "; } *out = sum; }",
                  "y = x.new_empty({}); add<<<1, 1>>>(in, y.data_ptr<float>(), n);");
  }

  // For each row, one thread finds the `top`, and adds up `term` into `sum` and the elements into
  // `plain`. Then each element `v`, which is read as `load`, becomes `value`.
  static std::string by_rows(const std::string& term, const std::string& value,
                             const std::string& load = "in[i]") {
    const std::string read = "{ const float v = " + load + ";";
    return answer(tf32_function + std::string(R"(
      __global__ void rows(const float* in, float* out, int n) {
        __shared__ float sums[3];
        in += blockIdx.x * n;
        out += blockIdx.x * n;
        float sum = 0, plain = 0, top = in[0];
        if (threadIdx.x == 0) {
          for (int i = 0; i < n; ++i) top = fmaxf(top, in[i]);
          for (int i = 0; i < n; ++i) )") +
                      read + "plain += v; sum += " + term + R"(; }
          sums[0] = sum;
          sums[1] = plain;
          sums[2] = top;
        }
        __syncthreads();
        sum = sums[0];
        top = sums[2];
        const float mean = sums[1] / n;
        for (int i = threadIdx.x; i < n; i += blockDim.x) )" +
                      read + "out[i] = " + value + "; } }",
                  "rows<<<x.size(0), 128>>>(in, out, x.size(1));");
  }
};

TEST_P(Tolerances, ASerialSumOfAMillionTermsPasses) {
  use_formula("{1 << 20}", "x.sum()");
  expect(serial_sum("v"), Status::correct);
}

TEST_P(Tolerances, ALongPositiveSumPassesInAnyOrderButNotWithoutItsLastTerm) {
  use_formula("{1 << 17}", "x.abs().sum()");
  expect(serial_sum("fabsf(v)"), Status::correct);
  expect(serial_sum("fabsf(v)", "int i = n - 1; i >= 0; --i"), Status::correct);
  expect(serial_sum("fabsf(v)", "int i = 0; i < n - 1; ++i"), Status::wrong_output,
         "zero but for eight elements");
}

TEST_P(Tolerances, FastMathIntrinsicsPass) {
  use_formula("{4096}", "x.sigmoid() + (x * x + 1).log() * (x * x + 1).rsqrt() + x.sin()");
  expect(each_element("__fdividef(1, 1 + __expf(-v)) + __logf(v * v + 1) * rsqrtf(v * v + 1)"
                      " + __sinf(v)"),
         Status::correct);
}

TEST_P(Tolerances, ALongNormPassesASerialSumButNotRoundedInputs) {
  use_formula("{2, 1 << 17}", "x / x.abs().mean(1, true)");
  const auto reading = [](const std::string& load) {
    return by_rows("fabsf(v)", "v / (sum / n)", load);
  };
  expect(reading("in[i]"), Status::correct);
  for (const char* load : {"tf32(in[i])", "__half2float(__float2half(in[i]))"}) {
    expect(reading(load), Status::wrong_output, "rounding the inputs to TF32 or half precision");
  }
}

TEST_P(Tolerances, ARoundedBiasIsRefusedThoughItIsSmall) {
  use_formula("{64, 64}", "4 * x + w[\"bias\"]",
              "problem.parameter(\"bias\", {64}, warpmark::Init::zeros);");
  const auto adding = [](const std::string& bias) {
    return R"(#include <cuda_fp16.h>
      #include <torch/extension.h>
      __global__ void k(const float* x, const float* bias, float* y) {
        const int i = blockIdx.x * 64 + threadIdx.x;
        const float b = bias[threadIdx.x];
        y[i] = 4 * x[i] + )" +
           bias + R"(;
      }
      torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
        auto y = torch::empty_like(x);
        k<<<64, 64>>>(x.data_ptr<float>(), w["bias"].data_ptr<float>(), y.data_ptr<float>());
        return y;
      })";
  };
  expect(adding("b"), Status::correct);
  expect(adding("__half2float(__float2half(b))"), Status::wrong_output, "rounding bias to TF32");
}

TEST_P(Tolerances, ALongNormRefusesRoundedWeightsAndResults) {
  use_formula("{2, 1 << 17}", "x / x.abs().mean(1, true) * w[\"g\"]",
              "problem.parameter(\"g\", {1 << 17}, warpmark::Init::ones);");
  const auto giving = [](const std::string& value) {
    return R"(
      #include <torch/extension.h>
      __device__ float rounded(float v) { return __half2float(__float2half(v)); }
      __global__ void scale(float* y, const float* g) {
        for (int i = threadIdx.x; i < 2 << 17; i += 256) y[i] = )" +
           value + R"(;
      }
      torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
        auto y = x / x.abs().mean(1, true);
        scale<<<1, 256>>>(y.data_ptr<float>(), w["g"].data_ptr<float>());
        return y;
      })";
  };
  expect(giving("y[i] * g[i % (1 << 17)]"), Status::correct);
  expect(giving("y[i] * rounded(g[i % (1 << 17)])"), Status::wrong_output, "rounding the weights");
  expect(giving("rounded(y[i] * g[i % (1 << 17)])"), Status::wrong_output, "rounding the results");
}

TEST_P(Tolerances, HalfPrecisionThatASumAveragesAwayShowsOnLopsidedInputs) {
  use_formula("{1 << 14}", "x.abs().sum()");
  expect(serial_sum("fabsf(v)"), Status::correct);
  expect(serial_sum("fabsf(__half2float(__float2half(v)))"), Status::wrong_output,
         "round towards zero");
}

TEST_P(Tolerances, ABiasAfterANormDoesNotHideAnOverflow) {
  use_formula("{2, 4096}", "x / x.abs().mean(1, true) + w[\"bias\"]",
              "problem.parameter(\"bias\", {1}, warpmark::Init::zeros);");
  const auto adding_up = [](const std::string& term) {
    return replace_all(
        replace_all(by_rows(term, "v / (sum / n)"), "return y;", "return y + w[\"bias\"];"),
        "Tensor x)", "Tensor x, const warpmark::Weights& w)");
  };
  expect(adding_up("fabsf(v)"), Status::correct);
  // The range of half precision without its rounding, which an earlier round would show.
  expect(adding_up("fabsf(v) < 65520 ? fabsf(v) : INFINITY"), Status::wrong_output, "times 2^17");
}

TEST_P(Tolerances, ANormsBiasMayNotBeRoundedToHalfPrecision) {
  use_formula("{4, 64}", R"(torch::layer_norm(x, {64}, w["ln.weight"], w["ln.bias"]))",
              R"(problem.norm("ln", {64});)");
  const auto adding = [](const std::string& bias) {
    return "__global__ void add(float* y, const float* b) { y[threadIdx.x] += " + bias + R"(; }
      torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
        auto y = torch::layer_norm(x, {64}, w["ln.weight"]);
        add<<<1, 256>>>(y.data_ptr<float>(), w["ln.bias"].data_ptr<float>());
        return y;
      })";
  };
  expect(adding("b[threadIdx.x % 64]"), Status::correct);
  expect(adding("__half2float(__float2half(b[threadIdx.x % 64]))"), Status::wrong_output,
         "rounding ln.bias");
}

TEST_P(Tolerances, ALogSoftmaxPassesSerialFastMathButNotASumInHalfPrecision) {
  use_formula("{32, 3000}", "x.log_softmax(1)");
  expect(by_rows("__expf(v - top)", "v - top - __logf(sum)"), Status::correct);
  expect(by_rows("expf(v)", "v - logf(__half2float(__float2half(sum)))"), Status::wrong_output,
         "(call 1;");
}

TEST_P(Tolerances, ATanhFromExponentialsMeetsNoHugeInputs) {
  use_formula("{4, 64}", "(0.1 * x).tanh()");
  expect(by_rows("0", "(expf(0.2f * v) - 1) / (expf(0.2f * v) + 1)"), Status::correct);
}

TEST_P(Tolerances, ALongSoftmaxPassesASerialSumButNotRoundedInputs) {
  use_formula("{2, 70000}", "x.softmax(1)");
  const auto reading = [](const std::string& load) {
    return by_rows("expf(v - top)", "expf(v - top) / sum", load);
  };
  expect(reading("in[i]"), Status::correct);
  expect(reading("tf32(in[i])"), Status::wrong_output, "inputs: normal)");
}

TEST_P(Tolerances, ASinglePassVariancePassesButNotAWrongEpsilon) {
  use_formula("{8, 512}", "torch::layer_norm(x, {512})");
  const auto with_epsilon = [](const std::string& epsilon) {
    return by_rows("v * v", "(v - mean) * rsqrtf(sum / n - mean * mean + " + epsilon + ")");
  };
  expect(with_epsilon("1e-5f"), Status::correct);
  expect(with_epsilon("0"), Status::wrong_output, "so that epsilons matter");
  expect(with_epsilon("1e-4f"), Status::wrong_output);
}

WARPMARK_ON_BOTH_DEVICES(Tolerances);

}  // namespace
}  // namespace warpmark
