// Opens the device under each layer of the sandbox alone, so that when a driver is refused
// something, the failing cases tell by which layer.

#include <ATen/ops/ones.h>
#include <cuda.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <nvrtc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "evaluator/runner/runner_confinement.h"
#include "evaluator/runner/tensor_exchange.h"
#include "evaluator/runner/warm_up.h"
#include "profiler/timer.h"
#include "sandbox/processes/channel.h"

namespace warpmark {
namespace {

// A process is virtual or real for life, so each side runs in a child.
pid_t in_child(const std::function<bool()>& action) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(100);
  try {
    _exit(action() ? 0 : 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    _exit(2);
  }
}

int wait_status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

bool share_and_check(const Settings& settings, const Channel& other) {
  const auto device = open_device(settings);
  const TensorExchange exchange(*device, "input", {{"x", {4, 4}, "float32"}});
  exchange.write({at::ones({4, 4})});
  std::vector<int> descriptors;
  const Json shared = exchange.share(descriptors);
  other.send(shared, descriptors);
  other.receive();
  return exchange.tensors()[0].sum().item<float>() == 64;
}

bool square_and_time(const Settings& settings, const Channel& other) {
  const auto device = open_device(settings);
  const auto timer = make_timer(*device, TimingSource::cupti, {device->gpu()});
  const auto message = std::get<Message>(other.receive());
  const TensorExchange exchange(*device, message.body, message.descriptors);
  const at::Tensor x = exchange.tensors()[0];
  at::Tensor square;
  const Measurement time = timer->measure([&] { square = x.matmul(x); });
  exchange.write({square});
  std::fprintf(stderr, "timed by %s\n", name_of(timer->source()).c_str());
  return time.device_us && timer->source() != TimingSource::events;
}

using DeviceUnder = testing::TestWithParam<std::tuple<std::string, std::string>>;

TEST_P(DeviceUnder, SharesATensorAndTimesACall) {
  const std::string layer = std::get<1>(GetParam());
  const Settings settings{.device = std::get<0>(GetParam())};
  if (cuda_index(settings.device) && !has_nvidia_driver())
    GTEST_SKIP() << "this machine has no GPU";
  const SandboxLayers layers{layer == "landlock" ? available_layers().landlock_abi : 0,
                             layer == "seccomp" && available_layers().seccomp};
  if (layer != "limits" && layers.landlock_abi == 0 && !layers.seccomp) {
    GTEST_SKIP() << "this kernel has no " << layer;
  }

  auto ends = Channel::make_pair();
  const pid_t runner = in_child([&] {
    ends.first = Channel(FileDescriptor());
    confine_this_process(runner_confinement(settings, ""), layers);
    return square_and_time(settings, ends.second);
  });
  ends.second = Channel(FileDescriptor());
  const pid_t judge = in_child([&] { return share_and_check(settings, ends.first); });
  ends.first = Channel(FileDescriptor());
  EXPECT_EQ(wait_status_of(runner), 0);
  EXPECT_EQ(wait_status_of(judge), 0);
}

// This needs no card, but a LibTorch whose CUDA libraries came with it, as PyPI's do.
TEST(ConfinedRunner, CanUseTheNvrtcOfLibTorch) {
  Dl_info runtime{};
  dladdr(dlsym(RTLD_DEFAULT, "cudaRuntimeGetVersion"), &runtime);
  if (runtime.dli_fname == nullptr) GTEST_SKIP() << "this LibTorch has no CUDA";
  const auto path = std::filesystem::path(runtime.dli_fname).parent_path() /
                    ("libnvrtc.so." + std::to_string(CUDA_VERSION / 1000));
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "there is no " << path;
  const auto compiles = [&] {
    warm_up_libraries();
    confine_this_process(runner_confinement({}, ""));
    void* nvrtc = dlopen(path.c_str(), RTLD_NOW);
    const auto create =
        reinterpret_cast<decltype(&nvrtcCreateProgram)>(dlsym(nvrtc, "nvrtcCreateProgram"));
    const auto compile =
        reinterpret_cast<decltype(&nvrtcCompileProgram)>(dlsym(nvrtc, "nvrtcCompileProgram"));
    nvrtcProgram program = nullptr;
    create(&program, "__global__ void empty() {}", "empty.cu", 0, nullptr, nullptr);
    return compile(program, 0, nullptr) == NVRTC_SUCCESS;
  };
  EXPECT_EQ(wait_status_of(in_child(compiles)), 0);
}

auto with_each_layer(const char* device) {
  return testing::Combine(testing::Values(device),
                          testing::Values("limits", "landlock", "seccomp"));
}

std::string layer_name(const testing::TestParamInfo<DeviceUnder::ParamType>& test) {
  return std::get<1>(test.param);
}

INSTANTIATE_TEST_SUITE_P(Virtual, DeviceUnder, with_each_layer("virtual"), layer_name);
INSTANTIATE_TEST_SUITE_P(Gpu, DeviceUnder, with_each_layer("cuda:0"), layer_name);

}  // namespace
}  // namespace warpmark
