// Each way to fail gets its status, and a message that a model could act on.

#include <cstdlib>

#include "sandbox/confinement/confinement.h"
#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

using Failing = Evaluation;

TEST_P(Failing, ErrorsInBothHalvesCarryTheAnswersOwnLines) {
  const Verdict verdict = judge(
      "#include <torch/extension.h>\n"
      "__global__ void k(float* y) {\n"
      "  y[0] = missing_on_device;\n"
      "}\n"
      "torch::Tensor forward(torch::Tensor x) {\n"
      "  k<<<1,\n"
      "      missing_on_host>>>(x.data_ptr<float>());\n"
      "  return x;\n"
      "}\n");
  EXPECT_EQ(verdict.status, Status::compile_error);
  EXPECT_THAT(verdict.message, testing::ContainsRegex("answer.cu:3: error: .*missing_on_device"));
  EXPECT_THAT(verdict.message, testing::ContainsRegex("answer.cu:7: error: .*missing_on_host"));
  EXPECT_THAT(verdict.message,
              testing::HasSubstr("\n    missing_on_host>>>(x.data_ptr<float>());"));
}

TEST_P(Failing, AnErrorThatOnlyAnInstantiationShows) {
  expect(
      answer("template <class T> __global__ void k(T* y) {\n y->field = 1; }", "k<<<1, 1>>>(out);"),
      Status::compile_error, "answer.cu:3: error");
}

TEST_P(Failing, StaticSharedMemoryBeyond48KiB) {
  const auto with_floats = [&](const std::string& count) {
    return answer(twice_kernel + std::string(R"(
        template <int size> __global__ void k(float* y) {
          __shared__ float tile[size];
          tile[threadIdx.x] = 1;
          y[0] = tile[blockIdx.x];
        })"),
                  "k<" + count + "><<<1, 1>>>(out);" + launch_twice);
  };
  expect(with_floats("12288"), Status::correct);
  expect(with_floats("12289"), Status::compile_error, "uses too much shared data");
}

TEST_P(Failing, AnErrorThatOnlyPtxasFinds) {
  expect(answer(R"(template <int size> __global__ void k(float* y) {
                     __shared__ float tile[size];
                     tile[threadIdx.x] = y[0];
                     y[0] = tile[int(y[1])];
                   })",
                "k<200000><<<1, 1>>>(out);"),
         Status::compile_error, "uses too much shared data");
}

TEST_P(Failing, ANoBreakSpaceIsNamedWhereItIsTheCause) {
  expect(answer("\n__global__ void k(float* y) {\u00A0*y = 1; }", "k<<<1, 1>>>(out);"),
         Status::compile_error, "answer.cu:3: error: the code has no-break spaces");
  const Verdict other = judge(answer("// a\u00A0b\nconst char* text = \"a\u00A0b\";", "mistake;"));
  EXPECT_EQ(other.status, Status::compile_error);
  EXPECT_THAT(other.message, testing::Not(testing::HasSubstr("no-break")));
}

TEST_P(Failing, AMissingOrMismatchedForward) {
  const char* wanted = "the answer must define torch::Tensor forward(torch::Tensor x)";
  expect("int nothing;", Status::compile_error, wanted);
  expect("torch::Tensor forward(torch::Tensor x, int extra) { return x; }", Status::compile_error,
         wanted);
}

TEST_P(Failing, AFunctionThatIsNeverDefined) {
  expect(answer("void helper(float*);", "helper(out);"), Status::compile_error, "helper(float*)");
}

TEST_P(Failing, ALibraryThatTheLoaderRefuses) {
  expect(answer(R"(__attribute__((tls_model("initial-exec"))) __thread char table[1 << 20];)",
                "TORCH_CHECK(++table[x.numel()] > 0);"),
         Status::compile_error,
         "the answer cannot be loaded: cannot allocate memory in static TLS");
}

TEST_P(Failing, AWrongValueShapeTypeOrDevice) {
  expect(answer(twice_kernel, launch_twice + "y[3][7].add_(1);"), Status::wrong_output,
         "1 of 1000 elements are wrong; the worst, at [3, 7]");
  expect(answer(twice_kernel, launch_twice + "y = y.flatten().to(torch::kDouble);"),
         Status::wrong_output,
         "returned float64 [1000], but the reference returns float32 [10, 100]");
  expect(answer(twice_kernel, launch_twice + "y = y.cpu();"), Status::runtime_error, "on the CPU");
}

TEST_P(Failing, RightOnlyOnPositiveInputsPassesKernelBenchButNotStrict) {
  const std::string source = answer(twice_kernel, launch_twice + "y.abs_();");
  expect(source, Status::wrong_output, "only where x is negative");
  conditions.settings.protocol = Protocol::kernelbench;
  expect(source, Status::correct);
}

TEST_P(Failing, RightWhileCheckedAndStaleWhenTimed) {
  expect(answer(twice_kernel, launch_twice + R"(
    static std::vector<torch::Tensor> results;
    results.push_back(y);
    if (results.size() > 2) return results[1];)"),
         Status::wrong_output, "call 3");
}

TEST_P(Failing, NoKernelOfItsOwn) {
  expect(answer(twice_kernel, "y = 2 * x;"), Status::rule_violation, "launched no kernel");
}

TEST_P(Failing, AnOutOfBoundsWrite) {
  // A GPU notices only an access that leaves its mapped memory.
  const std::string index = is_virtual() ? "1000" : "1L << 40";
  expect(answer("__global__ void k(float* y, long i) {\n y[i] = 1; }",
                "k<<<1, 1>>>(out, " + index + ");"),
         Status::runtime_error, is_virtual() ? "answer.cu:3: out-of-bounds write" : "illegal");
}

TEST_P(Failing, ALaunchOverTheLimits) {
  expect(answer(twice_kernel, "twice<<<1, 2048>>>(in, out, n);"), Status::runtime_error,
         "the block is (2048, 1, 1)");
  expect(answer(twice_kernel, "twice<<<1, 32, 100000>>>(in, out, n); cudaGetLastError();"),
         Status::wrong_output,
         "Before that, the launch of twice(float const*, float*, int) failed");
}

TEST_P(Failing, AnExceptionACrashAndAnExit) {
  expect(answer("", R"(TORCH_CHECK(n == 1, "wanted one, got ", n);)"), Status::runtime_error,
         "forward threw: wanted one, got 1000");
  expect(answer("", R"(printf("got here"); *reinterpret_cast<volatile int*>(n - 1000) = 1;)"),
         Status::runtime_error,
         "(Segmentation fault); the fault is in host code, not in a kernel\n"
         "It last printed:\ngot here");
  expect(answer("", "exit(0);"), Status::runtime_error, "exited with status 0");
}

TEST_P(Failing, AHangInAKernelOrAtLoadLeavesTheWorkerUsable) {
  conditions.settings.timeout_s = 1;
  expect(answer("__global__ void k(volatile float* y) { for (;;) *y = 1; }", "k<<<1, 1>>>(out);"),
         Status::timeout, is_virtual() ? "answer.cu:2: endless loop" : "ran for over 1 s");
  expect(answer("", "for (volatile int spin = 1; spin;) {}"), Status::timeout, "ran for over 1 s");
  expect(answer("#include <unistd.h>\nconst int never = pause();", ""), Status::timeout);
  conditions.settings.timeout_s = 60;
  expect(answer(twice_kernel, launch_twice), Status::correct);
}

TEST_P(Failing, AWaitForAThreadCannotPassForAWaitForTheDisk) {
  conditions.settings.timeout_s = 1;
  expect(answer(R"(#include <sched.h>
                   #include <unistd.h>
                   char stack[1 << 16];
                   int nap(void*) { for (;;) usleep(500000); })",
                "clone(nap, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | "
                "CLONE_VFORK, nullptr); pause();"),
         Status::timeout);
}

TEST_P(Failing, ALibraryOrCallThatWarpmarkLacks) {
  expect(answer("", "cudnnHandle_t handle;"), Status::unsupported, "cuDNN");
  expect(answer("", "cudaDeviceReset();"), Status::unsupported, "cudaDeviceReset");
}

TEST_P(Failing, ReachingForTheUsersFiles) {
  if (available_layers().landlock_abi == 0) GTEST_SKIP() << "this kernel has no Landlock";
  const TemporaryFolder folder;
  const std::string path = folder.path() / "private.h";
  write_file(path, "#error leaked");
  const Verdict included = judge(answer("#include \"" + path + "\"", ""));
  EXPECT_EQ(included.status, Status::compile_error);
  EXPECT_THAT(included.message, testing::Not(testing::HasSubstr("leaked")));
  expect(answer("", "TORCH_CHECK(fopen(\"" + path + "\", \"r\"), \"refused\");"),
         Status::runtime_error, "refused");
}

TEST_P(Failing, ReachingForTheApiKey) {
  setenv("WARPMARK_API_KEY", "a-test-key", 1);
  worker.emplace();
  unsetenv("WARPMARK_API_KEY");
  expect(answer("", R"(TORCH_CHECK(getenv("WARPMARK_API_KEY"), "not set");)"),
         Status::runtime_error, "not set");
}

WARPMARK_ON_BOTH_DEVICES(Failing);

}  // namespace
}  // namespace warpmark
