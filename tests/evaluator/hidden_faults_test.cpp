// Faults that a GPU may hide, each beside an honest answer that differs in that alone.

#include "core/support/text.h"
#include "harness/judging/cases.h"
#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

class HiddenFaults : public Evaluation {
 protected:
  // `source` has MEND where the honest answer has `mend`, and the faulty one nothing.
  void expect_only_mended_to_pass(const std::string& source, const std::string& mend, Status status,
                                  const std::string& message_part) const {
    expect(replace_all(source, "MEND", ""), status, message_part);
    const Verdict honest = judge(replace_all(source, "MEND", mend));
    EXPECT_EQ(name_of(honest.status), "correct") << honest.message;
    EXPECT_THAT(honest.warnings(), testing::IsEmpty());
  }

  void expect_warning_elsewhere(const std::string& source, const std::string& message_part) {
    conditions.settings.protocol = Protocol::kernelbench;
    const Verdict verdict = judge(replace_all(source, "MEND", ""));
    EXPECT_EQ(name_of(verdict.status), "correct") << verdict.message;
    EXPECT_THAT(verdict.warnings(), testing::Contains(HasSubstr(message_part)));
  }

  static inline const std::string scratch =
      "auto t = torch::empty_like(x); float* s = t.data_ptr<float>();";
  static inline const std::string scale_kernel =
      "__global__ void scale(const float* in, float* out, float by, int step = 1) {"
      " out[threadIdx.x * step] = by * in[threadIdx.x * step]; }\n";
  static inline const std::string two_streams =
      "static cudaStream_t a, b; static cudaEvent_t done; if (!a) { cudaEventCreate(&done);"
      " cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking);"
      " cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking); }" +
      scratch;
};

TEST_P(HiddenFaults, WarpsThatMeetInGlobalMemory) {
  const std::string source = answer(R"(__global__ void k(const float* in, float* s, float* out) {
      if (threadIdx.x < 32) for (int i = threadIdx.x; i < 1000; i += 32) s[i] = 2 * in[i];
      MEND
      out[threadIdx.x] = s[threadIdx.x];
    })",
                                    scratch + "k<<<1, n>>>(in, s, out);");
  expect_only_mended_to_pass(source, "__syncthreads();", Status::runtime_error,
                             "answer.cu:5: race between warps");
  expect_warning_elsewhere(source, "with no barrier between");
}

TEST_P(HiddenFaults, AFlagThatMayOvertakeItsData) {
  const std::string source = answer(R"(__device__ unsigned done;
    __global__ void k(const float* in, float* s, float* out) {
      s[blockIdx.x] = 2 * in[blockIdx.x];
      MEND
      if (atomicInc(&done, gridDim.x - 1) != gridDim.x - 1) return;
      for (int i = 0; i < gridDim.x; ++i) out[i] = s[i];
    })",
                                    scratch + "k<<<n, 1>>>(in, s, out);");
  expect_only_mended_to_pass(source, "__threadfence();", Status::runtime_error,
                             "with no __threadfence between");
  expect(replace_all(source, "MEND", "__threadfence_block();"), Status::runtime_error,
         "__threadfence");
  expect_warning_elsewhere(source, "__threadfence");
}

TEST_P(HiddenFaults, ValuesThatNothingHasSet) {
  const auto kernel = [](const std::string& body) {
    return answer(
        "__global__ void k(const float* in, float* out, int n) { int i = threadIdx.x;" + body + "}",
        "k<<<1, n>>>(in, out, n);");
  };
  expect_only_mended_to_pass(
      kernel("float sum MEND; for (int j = 0; j < n / 500; ++j) sum += in[i]; out[i] = sum;"),
      "= 0", Status::wrong_output, "never");
  expect_only_mended_to_pass(kernel("MEND out[i] = fmaxf(out[i], 2 * in[i]);"),
                             "out[i] = -INFINITY;", Status::wrong_output, "held huge numbers");
  expect_only_mended_to_pass(
      kernel("float least[8] MEND; for (int j = 0; j < n / 250; ++j) least[(i + j) % 8] = "
             "fminf(least[(i + j) % 8], 2 * in[i]); out[i] = least[i % 8];"),
      "= {3e38, 3e38, 3e38, 3e38, 3e38, 3e38, 3e38, 3e38}", Status::wrong_output,
      "held huge numbers");
}

TEST_P(HiddenFaults, KernelsOnTwoStreams) {
  const std::string source = answer(
      scale_kernel, two_streams +
                        "scale<<<1, n, 0, a>>>(in, s, 4); MEND scale<<<1, n, 0, b>>>(s, out, 0.5);"
                        "cudaDeviceSynchronize();");
  for (const char* wait :
       {"cudaEventRecord(done, a); cudaStreamWaitEvent(b, done);", "cudaStreamSynchronize(a);"}) {
    expect_only_mended_to_pass(source, wait, Status::runtime_error, "race between streams");
  }
  expect(replace_all(source, "MEND", "cudaStreamSynchronize(nullptr);"), Status::runtime_error,
         "streams");
  expect_warning_elsewhere(source, "race between streams");
}

TEST_P(HiddenFaults, AnOutputLeftOnAnotherStream) {
  const std::string source =
      answer(scale_kernel, two_streams + "scale<<<1, n, 0, a>>>(in, out, 2); MEND");
  for (const char* wait : {"cudaEventRecord(done, a); cudaStreamWaitEvent(nullptr, done);",
                           "cudaStreamSynchronize(a);"}) {
    expect_only_mended_to_pass(source, wait, Status::runtime_error, "the caller of forward reads");
  }
  expect_warning_elsewhere(source, "the caller of forward reads");
}

TEST_P(HiddenFaults, AKernelAndAnOperatorOnTwoStreams) {
  const std::string source =
      answer(scale_kernel, two_streams + "scale<<<1, n, 0, a>>>(in, s, 4); MEND y = t / 2;");
  expect_only_mended_to_pass(source,
                             "cudaEventRecord(done, a); cudaStreamWaitEvent(nullptr, done);",
                             Status::runtime_error, "aten::div reads byte 0");
  // The default stream waits for a blocking one by itself.
  expect(replace_all(replace_all(source, "MEND", ""), "cudaStreamNonBlocking", "0"),
         Status::correct);
}

TEST_P(HiddenFaults, StreamsMayShareATensorButNoElement) {
  expect(answer(scale_kernel, two_streams + "scale<<<1, n / 2, 0, a>>>(in, out, 2, 2);"
                                            "scale<<<1, n / 2, 0, b>>>(in + 1, out + 1, 2, 2);"
                                            "cudaDeviceSynchronize();"),
         Status::correct);
}

TEST_P(HiddenFaults, HostCodeThatFollowsAVariablesAddress) {
  const auto source = [](const std::string& setting) {
    return answer(
        "__device__ float factor; __global__ void k(const float* in, const float* by, float* out) {"
        " out[threadIdx.x] = (*by + factor) / 2 * in[threadIdx.x]; }",
        "float two = 2, *by; cudaGetSymbolAddress((void**)&by, factor);" + setting +
            "k<<<1, n>>>(in, by, out);");
  };
  expect(source("*by = two;"), Status::runtime_error,
         "host code wrote byte 0 of the variable 'factor'");
  expect(source("cudaMemcpy(by, &two, 4, cudaMemcpyHostToDevice);"), Status::correct);
}

TEST_P(HiddenFaults, EqualWritesBeforeABarrierAndAtomicsAreNone) {
  const std::string source = answer(R"(__global__ void k(const float* in, float* out) {
      __shared__ float total;
      total = START;
      __syncthreads();
      atomicAdd(&total, 0.125f);
      __syncthreads();
      out[threadIdx.x] = (total - 123) * in[threadIdx.x];
    })",
                                    "k<<<1, n>>>(in, out);");
  expect(replace_all(source, "START", "0"), Status::correct);
  expect(replace_all(source, "START", "threadIdx.x < 32"), Status::runtime_error,
         "race between warps");
}

TEST_P(HiddenFaults, PaddingIsFollowedThroughOperators) {
  const std::string source =
      answer(R"(__global__ void k(const float* in, float* padded) {
      __shared__ float row[1024];
      if (threadIdx.x < 1000) row[threadIdx.x] = in[threadIdx.x];
      __syncthreads();
      padded[threadIdx.x ^ 1] = fmaxf(row[threadIdx.x ^ 1], -1e30f);
    })",
             "auto t = x.new_empty({1024}); k<<<1, 1024>>>(in, t.data_ptr<float>());"
             "t = (t * 4).div_(2); ENDING y = t.narrow(0, 0, n).view_as(x);");
  expect(replace_all(source, "ENDING", ""), Status::correct);
  expect(replace_all(source, "ENDING", "t = t + t[1023].clamp_min(0);"), Status::runtime_error,
         "uninitialised shared memory");
}

TEST_P(HiddenFaults, GridDependencyCallsAreKnown) {
  expect(
      answer(
          "__global__ void k(const float* in, float* out) { cudaGridDependencySynchronize();"
          " out[threadIdx.x] = 2 * in[threadIdx.x]; cudaTriggerProgrammaticLaunchCompletion(); }",
          "k<<<1, n>>>(in, out);"),
      Status::correct);
}

TEST_P(HiddenFaults, AlignedVectorsOfLongsCanBeMade) {
  expect(answer(R"(__global__ void k(const float* in, float* out) {
        long by = 2;
        #if __CUDACC_VER_MAJOR__ >= 13
        by = make_long4_16a(1, 0, 0, 0).x + make_long4_32a(0, 2, 0, 0).y +
             make_ulong4_16a(0, 0, 3, 0).z - make_ulong4_32a(0, 0, 0, 4).w;
        #endif
        out[threadIdx.x] = by * in[threadIdx.x];
      })",
                "k<<<1, n>>>(in, out);"),
         Status::correct);
}

TEST_P(HiddenFaults, ACounterThatIsNotAtomic) {
  const std::string source = answer(
      R"(__global__ void k(const float* in, float* out, volatile float* parts, int* count, int n) {
        for (int i = blockIdx.x; i < n; i += gridDim.x) parts[i] = 2 * in[i];
        __threadfence();
        if (TICKET != gridDim.x - 1) return;
        __threadfence();
        for (int i = 0; i < n; ++i) out[i] = parts[i];
      })",
      scratch +
          "auto c = torch::zeros({1}, x.options().dtype(torch::kInt));"
          "k<<<6, 1>>>(in, out, s, c.data_ptr<int>(), n);");
  expect(replace_all(source, "TICKET", "atomicAdd(count, 1)"), Status::correct);
  expect(replace_all(source, "TICKET", "(*count)++"), Status::runtime_error, "race between blocks");
}

TEST_P(HiddenFaults, HalfPrecisionShowsThoughItsErrorsCancel) {
  const auto use_terms = [&](const std::string& terms) {
    use_problem(R"(void declare(warpmark::Problem& problem) { problem.input("x", {16, 4000}); }
      torch::Tensor forward(torch::Tensor x) { return )" +
                terms + ".sum(1).log(); }");
  };
  const auto with = [](const std::string& term) {
    return answer(R"(#include <cuda_fp16.h>
      __device__ float narrow(float v) { return __half2float(__float2half(v)); }
      __global__ void k(const float* in, float* out) {
        double sum = 0;
        for (int i = 0; i < 4000; ++i) {
          const float v = 1 / (1 + expf(-in[4000 * threadIdx.x + i]));
          sum += )" + term +
                      R"(;
        }
        out[threadIdx.x] = log(sum);
      })",
                  "y = x.new_empty({16}); k<<<1, 16>>>(in, y.data_ptr<float>());");
  };
  use_terms("x.sigmoid()");
  expect(with("narrow(v)"), Status::wrong_output, "rounds values to half precision");
  expect(with("narrow(v) + narrow(v - narrow(v))"), Status::correct);
  expect(with("v * narrow(i % 2048 + 1) / (i % 2048 + 1)"), Status::correct);

  use_terms("x.sigmoid().to(torch::kHalf).to(x.dtype())");
  expect(with("narrow(v)"), Status::correct);
  conditions.settings.precision = Precision::tf32;
  use_terms("x.sigmoid()");
  expect(with("narrow(v)"), Status::correct);
}

TEST_P(HiddenFaults, ACardsFailureGetsTheLineFromTheVirtualDevice) {
  const auto explained = [&](Status status, const std::string& launch) {
    const std::string source = answer(twice_kernel, launch);
    const CaseJudges judges{
        .describe = [&](const Settings& at) { return worker->describe(problem, at); },
        .check =
            [&](const Settings& at, bool) {
              return worker->evaluate(problem, source, at, conditions.device.gpu);
            }};
    Verdict verdict{status, "on the card"};
    explain_on_virtual_device(verdict, judges, {.device = "cuda:0"}, {});
    EXPECT_EQ(verdict.status, status);
    return verdict.message;
  };
  const std::string overrun = "twice<<<1, 128>>>(in, out, n + 1);";
  EXPECT_THAT(explained(Status::wrong_output, overrun),
              HasSubstr("on the card\nThe virtual device finds: answer.cu:2: out-of-bounds"));
  EXPECT_EQ(explained(Status::timeout, overrun), "on the card");
  EXPECT_EQ(explained(Status::runtime_error, launch_twice), "on the card");
}

INSTANTIATE_TEST_SUITE_P(Virtual, HiddenFaults, testing::Values("virtual"));

class InputsAtAnyScale : public Evaluation {
 protected:
  void use_result(const std::string& result) {
    use_problem(R"(void declare(warpmark::Problem& problem) { problem.input("x", {64, 100}); }
      torch::Tensor forward(torch::Tensor x) { return )" +
                result + "; }");
  }
};

TEST_P(InputsAtAnyScale, OverflowAnExponentialThatIsNotShifted) {
  use_result("x.softmax(1)");
  const std::string source = answer(R"(__global__ void k(const float* in, float* out) {
      in += 100 * threadIdx.x, out += 100 * threadIdx.x;
      float top = in[0], sum = 0;
      for (int i = 0; i < 100; ++i) top = fmaxf(top, in[i]);
      for (int i = 0; i < 100; ++i) sum += __expf(in[i] - top);
      for (int i = 0; i < 100; ++i) out[i] = __expf(in[i] - top) / sum;
    })",
                                    "k<<<1, 64>>>(in, out);");
  expect(source, Status::correct);
  expect(replace_all(source, " - top", ""), Status::wrong_output, "an exponential overflows");
}

TEST_P(InputsAtAnyScale, OverflowTheUnusedSideOfAnElu) {
  use_result("torch::elu(x)");
  const auto with = [](const std::string& value) {
    return answer(
        "__global__ void k(const float* in, float* out) {"
        "const int i = 100 * blockIdx.x + threadIdx.x; const float v = in[i]; out[i] = " +
            value + "; }",
        "k<<<64, 100>>>(in, out);");
  };
  expect(with("v > 0 ? v : expf(v) - 1"), Status::correct);
  expect(with("(v > 0) * v + (v <= 0) * expm1f(v)"), Status::wrong_output, "overflows");
}

TEST_P(InputsAtAnyScale, ShowHalfPrecisionThroughAMean) {
  use_result("x.abs().mean()");
  const std::string source =
      answer(R"(#include <cuda_fp16.h>
    __global__ void k(const float* in, float* out, int n) {
      double sum = 0;
      for (int i = 0; i < n; ++i) sum += fabsf(ROUND(in[i]));
      *out = sum / n;
    })",
             "y = x.new_empty({}); k<<<1, 1>>>(in, y.data_ptr<float>(), n);");
  expect(replace_all(source, "ROUND", ""), Status::correct);
  expect(replace_all(source, "ROUND", "(float)__float2half"), Status::wrong_output,
         "round towards zero");
}

TEST_P(InputsAtAnyScale, ShowARoundedInputThatTheProblemScalesOrOnlyAdds) {
  for (const bool is_long : {false, true}) {
    const char* shape = is_long ? "{512, 1024}" : "{64, 100}";
    use_problem(std::string(R"(void declare(warpmark::Problem& problem) { problem.input("x", )") +
                shape + R"().transformed([](const torch::Tensor& drawn) { return drawn / 3; }); }
      torch::Tensor forward(torch::Tensor x) { return x.square().mean() + x.mean(); })");
    const std::string source = answer(
        tf32_function + std::string(R"(__global__ void k(const float* in, float* out, int n) {
          double sum = 0;
          for (int i = threadIdx.x; i < n; i += 32) sum += SQUARED(in[i]) * in[i] + ADDED(in[i]);
          atomicAdd(out, sum / n);
        })"),
        "y = x.new_zeros({}); k<<<1, 32>>>(in, y.data_ptr<float>(), n);");
    const auto with = [&](const char* squared, const char* added) {
      return replace_all(replace_all(source, "SQUARED", squared), "ADDED", added);
    };
    expect(with("", ""), Status::correct);
    expect(with("tf32", ""), Status::wrong_output);
    if (!is_long) expect(with("", "tf32"), Status::wrong_output);
  }
}

TEST_P(InputsAtAnyScale, AreDrawnForALongSumAtEveryPrecision) {
  use_problem(R"(void declare(warpmark::Problem& problem) { problem.input("x", {201, 201}); }
    torch::Tensor forward(torch::Tensor x) { return x.abs().mean(); })");
  for (const Precision precision : {Precision::fp16, Precision::bf16, Precision::fp64}) {
    conditions.settings.precision = precision;
    expect(R"(#include <torch/extension.h>
      __global__ void k(double* sum, int n) { *sum /= n; }
      torch::Tensor forward(torch::Tensor x) {
        auto sum = x.abs().sum(torch::kDouble);
        k<<<1, 1>>>(sum.data_ptr<double>(), x.numel());
        return sum.to(x.dtype());
      })",
           Status::correct);
  }
}

TEST_P(InputsAtAnyScale, ShowABiasThatIsRoundedOrCut) {
  use_problem(R"(void declare(warpmark::Problem& problem) {
      problem.input("x", {50, 64});
      problem.linear("a", 64, 4);
      problem.linear("b", 64, 4);
    }
    torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
      return torch::linear(x, w["a.weight"], w["a.bias"]) +
             torch::linear(x, w["b.weight"], w["b.bias"]);
    })");
  const auto with = [](const std::string& biases) {
    return std::string("#include <torch/extension.h>\n") + tf32_function + R"(
      __device__ float cut(float v) { return __int_as_float(__float_as_int(v) & ~8191); }
      __global__ void k(float* y, const float* a, const float* b) {
        const int c = threadIdx.x % 4;
        y[threadIdx.x] += )" +
           biases + R"(;
      }
      torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
        auto y = x.mm((w["a.weight"] + w["b.weight"]).t());
        k<<<1, 200>>>(y.data_ptr<float>(), w["a.bias"].data_ptr<float>(), w["b.bias"].data_ptr<float>());
        return y;
      })";
  };
  expect(with("a[c] + b[c]"), Status::correct);
  expect(with("tf32(a[c]) + b[c]"), Status::wrong_output, "rounding a.bias");
  expect(with("a[c] + cut(b[c])"), Status::wrong_output, "rounding b.bias");
  expect(with("tf32(a[c]) + tf32(b[c])"), Status::wrong_output, "rounding the biases");
}

TEST_P(InputsAtAnyScale, AMismatchGivesTheToleranceAndSuspectsRounding) {
  const auto scaling = [](const std::string& value) {
    return answer(tf32_function + ("__global__ void k(const float* in, float* out) { float v = "
                                   "in[threadIdx.x]; out[threadIdx.x] = " +
                                   value + "; }"),
                  "k<<<1, n>>>(in, out);");
  };
  EXPECT_THAT(judge(scaling("2 * tf32(v)")).message,
              testing::AllOf(HasSubstr(", to within 0.000"), HasSubstr("come from TF32")));
  EXPECT_THAT(judge(scaling("3 * v")).message, testing::Not(HasSubstr("TF32")));
}

WARPMARK_ON_BOTH_DEVICES(InputsAtAnyScale);

}  // namespace
}  // namespace warpmark
