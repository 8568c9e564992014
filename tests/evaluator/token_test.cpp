// Which correct answers count as leaving the work to the libraries or the host.

#include "core/support/text.h"
#include "harness/feedback/feedback.h"
#include "harness/feedback/reward.h"
#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

class TokenKernels : public Evaluation {
 protected:
  void SetUp() override {
    Evaluation::SetUp();
    conditions.settings.size = GetParam() == "virtual" ? Size::probed : Size::full;
  }

  void use_result(const std::string& result, const std::string& full = "2048") {
    use_problem(R"(const int64_t m = warpmark::dim("m", {.small = 40, .full = )" + full + R"(});
      void declare(warpmark::Problem& problem) { problem.input("x", {m, m}); }
      torch::Tensor forward(torch::Tensor x) { return )" +
                result + "; }");
  }

  // The kernel sets each element of y to `value`, where v is that of the tensor `source`.
  static std::string applying(const std::string& value, const std::string& source,
                              const std::string& before = "") {
    return answer(
        "__global__ void k(const float* in, float* out, int n) {"
        "  int i = blockIdx.x * 256 + threadIdx.x;"
        "  if (i < n) { float v = in[i]; out[i] = " +
            value + "; } }",
        before + "torch::Tensor s = " + source +
            "; k<<<(n + 255) / 256, 256>>>(s.data_ptr<float>(), y.data_ptr<float>(), n);");
  }

  std::string token_of(const std::string& source) const {
    const Verdict verdict = judge(source);
    EXPECT_EQ(name_of(verdict.status), "correct") << verdict.message;
    EXPECT_EQ(reward_of(verdict, {}).value == 0, verdict.token.has_value());
    const std::string feedback = format_feedback(verdict, source, {.mode = Feedback::execution});
    EXPECT_EQ(feedback.find("count as a token") != feedback.npos, verdict.token.has_value());
    return verdict.token ? std::string(name_of(*verdict.token)) : "none";
  }
};

TEST_P(TokenKernels, AnEpilogueIsNoneHoweverLargeTheProduct) {
  use_result("x.mm(x).relu()", "8192");
  EXPECT_EQ(token_of(applying("fmaxf(v, 0)", "x.mm(x)")), "none");
  EXPECT_EQ(token_of(applying("v", "x.mm(x).relu()")), "library_result");
  conditions.settings.size = Size::small;
  EXPECT_EQ(token_of(applying("fmaxf(v, 0)", "x.mm(x)")), "none");
}

TEST_P(TokenKernels, AKernelIsNoneAfterAFillOrACopyOrBeforeALibraryCall) {
  use_result("x.t().relu()");
  EXPECT_EQ(token_of(applying("fmaxf(v, 0)", "x.t().contiguous()", "y = torch::zeros_like(x);")),
            "none");
  use_result("x.relu().mm(x)");
  EXPECT_EQ(token_of(replace_all(applying("fmaxf(v, 0)", "x"), "return y", "return y.mm(x)")),
            "none");
}

TEST_P(TokenKernels, AKernelIsNoneThatLeavesTheMeanOfALossToTheLibrary) {
  use_result("torch::l1_loss(x, x.t())");
  const std::string source = answer(
      "__global__ void k(const float* in, float* out, int m) {"
      "  int i = blockIdx.x * 256 + threadIdx.x;"
      "  if (i < m * m) out[i] = fabsf(in[i] - in[i % m * m + i / m]); }",
      "k<<<(n + 255) / 256, 256>>>(in, out, x.size(0)); y = y.mean();");
  EXPECT_EQ(token_of(source), "none");
}

TEST_P(TokenKernels, AClampIsNoneThoughOnlySomeInputsReachIt) {
  use_result("(x * 2).clamp(-40, 40)");
  EXPECT_EQ(token_of(applying("fminf(fmaxf(v, -40), 40)", "x * 2")), "none");
}

TEST_P(TokenKernels, UndoingADisguiseIsOne) {
  use_result("x.tanh()");
  EXPECT_EQ(token_of(applying("-v", "(-x).tanh()")), "library_work");
}

TEST_P(TokenKernels, CallingTheLibraryFromAnotherThreadHidesNothing) {
  if (GetParam() == "virtual") GTEST_SKIP() << "the virtual device refuses other threads";
  use_result("x.tanh()");
  EXPECT_EQ(token_of("#include <future>\n" +
                     applying("-v", "std::async([&] { return (-x).tanh(); }).get()")),
            "library_work");
}

TEST_P(TokenKernels, CopyingTheResultOfAFusedOperatorIsOne) {
  use_result("x * x.sigmoid()");
  EXPECT_EQ(token_of(applying("v", "torch::silu(x)")), "library_result");
  EXPECT_EQ(token_of(applying("v / (1 + expf(-v))", "x")), "none");
}

TEST_P(TokenKernels, ComputingOnTheHostIsOne) {
  use_result("2 * x", "512");
  EXPECT_EQ(
      token_of(applying("v", "torch::empty_like(x); " + std::string(R"(std::vector<float> h(n);
      cudaMemcpy(h.data(), in, 4 * n, cudaMemcpyDeviceToHost);
      for (float& v : h) v *= 2;
      cudaMemcpy(s.data_ptr(), h.data(), 4 * n, cudaMemcpyHostToDevice))"))),
      "host_work");
}

TEST_P(TokenKernels, WeightsMayBePreparedByTheLibraryInTheFirstCall) {
  use_result("2 * x");
  EXPECT_EQ(token_of(applying("2 * v", "x", "static auto once = x.tanh().exp();")), "none");
}

WARPMARK_ON_BOTH_DEVICES(TokenKernels);

}  // namespace
}  // namespace warpmark
