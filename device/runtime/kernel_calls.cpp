// An answer's launches, and the CUDA calls that take a kernel.

#include "warpmark/answer/launch.h"

#include <fmt/format.h>

#include "device/runtime/answer_runtime.h"

using warpmark::AnswerRuntime;
using warpmark::DeviceError;
using warpmark::KernelLaunch;
using warpmark::KernelLimits;
using warpmark::record_call;

namespace {

// Calls `use` with the signature and the limits of the kernel whose host function is `function`.
template <class Use>
cudaError_t with_kernel(const char* call, const void* function, Use use) {
  const AnswerRuntime::Signature signature = AnswerRuntime::current().signature_of(function);
  if (signature.kernel.empty()) {
    return record_call(
        call, DeviceError{cudaErrorInvalidDeviceFunction, "that is no __global__ function"});
  }
  return use(signature, AnswerRuntime::current().limits_of(signature.image, signature.kernel));
}

cudaError_t launch_at(const char* call, const void* function, void** arguments,
                      KernelLaunch launch) {
  return with_kernel(call, function, [&](const auto& signature, KernelLimits& /*limits*/) {
    launch.kernel = signature.kernel;
    launch.image = signature.image;
    for (const std::size_t size_bytes : signature.parameter_bytes) {
      launch.arguments.emplace_back(static_cast<const std::byte*>(*arguments++), size_bytes);
    }
    return AnswerRuntime::current().launch(launch);
  });
}

}  // namespace

namespace warpmark::runtime {

void configure_launch(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream) {
  AnswerRuntime::configure_launch({{}, grid, block, shared_bytes, stream});
}

void launch_kernel(const std::type_info& tag, std::initializer_list<KernelArgument> arguments) {
  KernelArguments bytes;
  for (const auto& [address, size_bytes] : arguments) {
    bytes.emplace_back(static_cast<const std::byte*>(address), size_bytes);
  }
  AnswerRuntime::current().launch_configured(tag, std::move(bytes));
}

}  // namespace warpmark::runtime

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return launch_at(__func__, function, arguments, {{}, grid, block, shared_bytes, stream});
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block,
                                        void** arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
  KernelLaunch launch{{}, grid, block, shared_bytes, stream};
  launch.is_cooperative = true;
  return launch_at(__func__, function, arguments, launch);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  KernelLaunch launch{
      {}, config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream};
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    const auto& cluster = attribute.val.clusterDim;
    switch (attribute.id) {
      case cudaLaunchAttributeCooperative:
        launch.is_cooperative = attribute.val.cooperative != 0;
        break;
      // These allow a kernel to start sooner, and CUDA too is free to wait.
      case cudaLaunchAttributeIgnore:
      case cudaLaunchAttributePriority:
      case cudaLaunchAttributeProgrammaticStreamSerialization:
        break;
      default:
        const bool is_cluster = attribute.id == cudaLaunchAttributeClusterDimension;
        if (is_cluster && cluster.x * cluster.y * cluster.z == 1) break;
        const std::string lacked =
            is_cluster ? "launches in clusters"
                       : fmt::format("launch attribute {}", static_cast<int>(attribute.id));
        return record_call(__func__,
                           DeviceError{cudaErrorNotSupported, "Warpmark lacks " + lacked, true});
    }
  }
  return launch_at(__func__, function, arguments, launch);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return with_kernel(__func__, function, [&](const auto& /*signature*/, KernelLimits& limits) {
    *attributes = limits.attributes();
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  const char* call = __func__;
  // Only a preference, which CUDA too is free to ignore, like the two below.
  if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return cudaSuccess;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) {
    const auto message = fmt::format("Warpmark lacks attribute {}", static_cast<int>(attribute));
    return record_call(call, DeviceError{cudaErrorNotSupported, message, true});
  }
  return with_kernel(call, function, [&](const auto& signature, KernelLimits& limits) {
    auto error = limits.allow_dynamic_shared(value);
    if (!error)
      error =
          warpmark::answers_device().allow_dynamic_shared(signature.image, signature.kernel, value);
    return record_call(call, error);
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* /*function*/, cudaFuncCache /*preference*/) {
  return cudaSuccess;
}

cudaError_t cudaFuncSetSharedMemConfig(const void* /*function*/,
                                       cudaSharedMemConfig /*preference*/) {
  return cudaSuccess;
}

// The flags are about caching, which limits nothing on the GPUs that NVRTC can target.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                   const void* function,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                          int threads, size_t shared_bytes) {
  if (threads <= 0) {
    return record_call(__func__, DeviceError{cudaErrorInvalidValue, "the block has no threads"});
  }
  return with_kernel(__func__, function, [&](const auto& /*signature*/, KernelLimits& limits) {
    *blocks = limits.blocks_per_multiprocessor(threads, shared_bytes);
    return cudaSuccess;
  });
}

// NOLINTEND(readability-identifier-naming)
