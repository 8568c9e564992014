// record-conformance [--all-values | --ptx] CASES_FOLDER OUTPUT_FOLDER [FAMILY...]
//
// Runs the corpus on the first GPU and writes a recording for each family. With --ptx it writes
// the kernels instead, and needs no GPU.

#include <fmt/format.h>

#include <array>
#include <fstream>
#include <span>
#include <stdexcept>

#include "device/cuda/cuda_driver.h"
#include "tests/conformance/kernels.h"
#include "tests/conformance/recording.h"

namespace warpmark::conformance {
namespace {

constexpr std::size_t buffer_bytes = 1 << 20;

// What it allocates belongs to the context, and goes with it.
class Gpu {
 public:
  Gpu() : driver_(load_cuda_driver()) {
    check(driver_.cuInit(0));
    check(driver_.cuDeviceGet(&device_, 0));
    CUcontext context = nullptr;
    check(driver_.cuDevicePrimaryCtxRetain(&context, device_));
    check(driver_.cuCtxSetCurrent(context));
    for (CUdeviceptr& buffer : buffers_) check(driver_.cuMemAlloc(&buffer, buffer_bytes));
  }
  ~Gpu() { driver_.cuDevicePrimaryCtxRelease(device_); }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  std::string description() const {
    std::array<char, 256> name{};
    check(driver_.cuDeviceGetName(name.data(), name.size(), device_));
    int version = 0;
    check(driver_.cuDriverGetVersion(&version));
    return fmt::format("{}, driver for CUDA {}.{}", name.data(), version / 1000,
                       version % 1000 / 10);
  }

  CUmodule load(const std::string& ptx) const {
    CUmodule module = nullptr;
    check(driver_.cuModuleLoadData(&module, ptx.c_str()));
    return module;
  }

  Bytes run(CUmodule module, const std::string& kernel, const Case& one) {
    CUfunction function = nullptr;
    check(driver_.cuModuleGetFunction(&function, module, kernel.c_str()));
    std::array contents = {one.input(), Bytes(one.output_bytes()), draw_scratch(one.thread_count)};
    std::array<void*, 3> arguments{};
    for (std::size_t i = 0; i < contents.size(); ++i) {
      if (contents[i].size() > buffer_bytes) throw std::length_error("too large: " + one.code);
      copy(buffers_[i], address_of(contents[i]), contents[i].size());
      arguments[i] = &buffers_[i];
    }
    check(driver_.cuLaunchKernel(function, one.thread_count / threads_per_block, 1, 1,
                                 threads_per_block, 1, 1, 0, nullptr, arguments.data(), nullptr));
    copy(address_of(contents[1]), buffers_[1], contents[1].size());
    return contents[1];
  }

 private:
  static CUdeviceptr address_of(Bytes& bytes) {
    return reinterpret_cast<CUdeviceptr>(bytes.data());
  }

  void copy(CUdeviceptr to, CUdeviceptr from, std::size_t size_bytes) const {
    if (size_bytes != 0) check(driver_.cuMemcpyAsync(to, from, size_bytes, nullptr));
    check(driver_.cuCtxSynchronize());
  }

  void check(CUresult result) const {
    if (result == CUDA_SUCCESS) return;
    const char* message = "unknown error";
    driver_.cuGetErrorString(result, &message);
    throw std::runtime_error(message);
  }

  CudaDriver driver_;
  CUdevice device_ = 0;
  std::array<CUdeviceptr, 3> buffers_{};
};

std::ofstream create(const std::filesystem::path& path) {
  std::ofstream file(path);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  return file;
}

void record(const Family& family, const std::filesystem::path& folder, bool keeps_all_values) {
  Gpu gpu;
  CUmodule module = gpu.load(family_ptx(family));
  std::ofstream file = create(folder / (family.name + ".txt"));
  file << "# " << gpu.description() << '\n';
  for (std::size_t i = 0; i < family.cases.size(); ++i) {
    const Case& one = family.cases[i];
    file << recording_line(one, gpu.run(module, kernel_name(i), one), keeps_all_values) << '\n';
  }
}

int run(std::span<char*> arguments) {
  const std::string_view flag = arguments.empty() || arguments[0][0] != '-' ? "" : arguments[0];
  arguments = arguments.subspan(flag.empty() ? 0 : 1);
  if (arguments.size() < 2 || !(flag.empty() || flag == "--ptx" || flag == "--all-values")) {
    fmt::print(stderr, "usage: record-conformance [--all-values | --ptx] CASES OUT [FAMILY...]\n");
    return 2;
  }
  const std::filesystem::path folder = arguments[1];
  std::filesystem::create_directories(folder);
  std::vector<std::string> names(arguments.begin() + 2, arguments.end());
  if (names.empty()) names = family_names(arguments[0]);
  for (const std::string& name : names) {
    const Family family = read_family(arguments[0], name);
    if (flag == "--ptx") {
      create(folder / (name + ".ptx")) << family_ptx(family);
    } else {
      record(family, folder, flag == "--all-values");
    }
    fmt::print("{}: {} cases\n", name, family.cases.size());
  }
  return 0;
}

}  // namespace
}  // namespace warpmark::conformance

int main(int argc, char** argv) {
  try {
    return warpmark::conformance::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
