#pragma once

// What the host half of an answer calls in place of `<<<>>>`.

#include <cstddef>
#include <initializer_list>
#include <typeinfo>

#include "warpmark/answer/cuda_calls.h"

namespace warpmark::runtime {

#pragma GCC visibility push(default)

struct KernelArgument {
  const void* address;
  std::size_t size_bytes;
};

void configure_launch(dim3 grid, dim3 block, std::size_t shared_bytes = 0,
                      cudaStream_t stream = nullptr);
// `tag` is a type declared inside the kernel's host function, so it differs for each instantiation.
void launch_kernel(const std::type_info& tag, std::initializer_list<KernelArgument> arguments);

// Ties the host's copy of a __device__ or __constant__ variable to the device's.
struct DeviceVariable {
  DeviceVariable(const volatile void* host_address, const std::type_info& tag);
};

[[noreturn]] void device_function_called_on_host();

// LibTorch's. Only Python can make it other than the default stream.
cudaStream_t current_stream();

// Throws a message that names the call, unless `error` is cudaSuccess.
void check_cuda_call(cudaError_t error, const char* call);

#pragma GCC visibility pop

template <class... Arguments>
void launch(const std::type_info& tag, const Arguments&... arguments) {
  // Only a C cast drops __restrict__.
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer argument's own size is the one wanted.
  launch_kernel(tag, {KernelArgument{(const void*)&arguments, sizeof(Arguments)}...});
}

}  // namespace warpmark::runtime
