#include "evaluator/runner/warm_up.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/ones.h>
#include <dlfcn.h>

#include <filesystem>

#include "core/support/hash.h"
#include "device/virtual/virtual_tensors.h"
#include "profiler/cost_constants.h"
#include "reference/precision.h"

namespace warpmark {
namespace {

// LibTorch compiles some operators when they are first called. PyPI's NVRTC cannot find its own
// builtins, so `import torch` loads them from beside the CUDA runtime, and so does this. Left to
// the loader, a toolkit's copy would be found instead, in a folder that a runner may not read.
void load_nvrtc_of_libtorch() {
  Dl_info runtime{};
  if (dladdr(dlsym(RTLD_DEFAULT, "cudaRuntimeGetVersion"), &runtime) == 0) return;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(
           std::filesystem::path(runtime.dli_fname).parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("libnvrtc-builtins.so.")) dlopen(entry.path().c_str(), RTLD_LAZY);
  }
}

at::Tensor ones_on_card(at::IntArrayRef shape, Precision precision) {
  return at::ones(shape, at::TensorOptions(at::kCUDA).dtype(float_type(precision)));
}

}  // namespace

void warm_up_libraries() {
  load_nvrtc_of_libtorch();
  register_virtual_operators();
  // Or a fault in their file would first show inside an answer's call.
  fitted_constants();
  fitted_spreads();
  // OpenSSL looks up its algorithms.
  sha256("");
  derive_seed(0, "");
  // MKL loads the libraries for this processor. Too few elements for LibTorch to share out.
  for (const at::ScalarType type : {at::kFloat, at::kDouble}) {
    const at::Tensor matrix = at::ones({16, 16}, type);
    matrix.mm(matrix).exp().abs().max().item();
  }
}

void start_cublas(Precision precision) {
  const at::Tensor matrix = ones_on_card({256, 256}, precision);
  // With a bias it goes through cuBLASLt.
  at::linear(matrix.mm(matrix), matrix, matrix[0]);
}

void start_cudnn(Precision precision) {
  at::conv2d(ones_on_card({8, 32, 32, 32}, precision), ones_on_card({32, 32, 3, 3}, precision),
             ones_on_card({32}, precision));
}

}  // namespace warpmark
