// The CUDA calls that allocate, copy and fill memory.

#include "warpmark/answer/launch.h"

#include <fmt/format.h>

#include "device/memory/host_block.h"
#include "device/runtime/answer_runtime.h"

using warpmark::AnswerRuntime;
using warpmark::answers_device;
using warpmark::DeviceError;
using warpmark::record_call;

namespace {

// Calls `copy` with the address of `size_bytes` at `offset` in a device variable.
template <class Copy>
cudaError_t with_symbol(const char* call, const void* symbol, std::size_t offset,
                        std::size_t size_bytes, Copy copy) {
  const auto memory = AnswerRuntime::current().variable_at(symbol);
  if (!memory) {
    return record_call(call, DeviceError{cudaErrorInvalidSymbol,
                                         "that is no __constant__ or __device__ variable"});
  }
  if (offset > memory->size() || size_bytes > memory->size() - offset) {
    return record_call(
        call, DeviceError{cudaErrorInvalidValue,
                          fmt::format("{} bytes at offset {} do not fit a variable of {} bytes",
                                      size_bytes, offset, memory->size())});
  }
  return copy(memory->data() + offset);
}

}  // namespace

warpmark::runtime::DeviceVariable::DeviceVariable(const volatile void* host_address,
                                                  const std::type_info& tag) {
  AnswerRuntime::current().register_variable(const_cast<const void*>(host_address), tag);
}

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

cudaError_t cudaMalloc(void** address, size_t size_bytes) {
  *address = nullptr;
  if (size_bytes == 0) return cudaSuccess;
  const auto error = answers_device().allocate(*address, size_bytes);
  if (!error) AnswerRuntime::current().poison_if_asked(*address, size_bytes);
  return record_call(__func__, error);
}

cudaError_t cudaFree(void* address) {
  return address == nullptr ? cudaSuccess
                            : record_call(__func__, answers_device().release(address));
}

cudaError_t cudaMallocAsync(void** address, size_t size_bytes, cudaStream_t stream) {
  *address = nullptr;
  if (size_bytes == 0) return cudaSuccess;
  const auto error = answers_device().allocate_on(stream, *address, size_bytes);
  if (!error) AnswerRuntime::current().poison_if_asked(*address, size_bytes);
  return record_call(__func__, error);
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  if (address == nullptr) return cudaSuccess;
  return record_call(__func__, answers_device().release_on(stream, address));
}

cudaError_t cudaHostRegister(void* address, size_t size_bytes, unsigned /*flags*/) {
  return record_call(__func__, answers_device().pin(address, size_bytes));
}

cudaError_t cudaHostUnregister(void* address) {
  // A copy may still be using it. A fault shows again at the end of the call.
  answers_device().synchronize();
  return record_call(__func__, answers_device().unpin(address));
}

cudaError_t cudaHostAlloc(void** address, size_t size_bytes, unsigned flags) {
  *address = nullptr;
  if (size_bytes == 0) return cudaSuccess;
  warpmark::HostBlock block = warpmark::allocate_host_block(size_bytes);
  if (!block) {
    return record_call(__func__, DeviceError{cudaErrorMemoryAllocation,
                                             fmt::format("no room for {} bytes", size_bytes)});
  }
  const cudaError_t error = cudaHostRegister(block.get(), size_bytes, flags);
  if (error == cudaSuccess) *address = block.release();
  return error;
}

cudaError_t cudaMallocHost(void** address, size_t size_bytes) {
  return cudaHostAlloc(address, size_bytes, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void* address) {
  if (address == nullptr) return cudaSuccess;
  const cudaError_t error = cudaHostUnregister(address);
  if (error == cudaSuccess) warpmark::FreeHostBlock()(static_cast<std::byte*>(address));
  return error;
}

cudaError_t cudaHostGetDevicePointer(void** device_address, void* host_address,
                                     unsigned /*flags*/) {
  *device_address = host_address;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size_bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (size_bytes == 0) return cudaSuccess;
  if (kind == cudaMemcpyDeviceToHost) warpmark::AnswerRuntime::current().add_read_back(size_bytes);
  return record_call("cudaMemcpy", answers_device().copy(to, from, size_bytes, stream));
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size_bytes, cudaMemcpyKind kind) {
  const cudaError_t error = cudaMemcpyAsync(to, from, size_bytes, kind, nullptr);
  const bool is_done = error != cudaSuccess || kind == cudaMemcpyDeviceToDevice;
  return is_done ? error : cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemsetAsync(void* address, int value, size_t size_bytes, cudaStream_t stream) {
  if (size_bytes == 0) return cudaSuccess;
  return record_call("cudaMemset", answers_device().fill(address, value, size_bytes, stream));
}

cudaError_t cudaMemset(void* address, int value, size_t size_bytes) {
  return cudaMemsetAsync(address, value, size_bytes, nullptr);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size_bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return with_symbol(__func__, symbol, offset, size_bytes,
                     [&](void* to) { return cudaMemcpyAsync(to, from, size_bytes, kind, stream); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size_bytes,
                               size_t offset, cudaMemcpyKind kind) {
  return with_symbol(__func__, symbol, offset, size_bytes,
                     [&](void* to) { return cudaMemcpy(to, from, size_bytes, kind); });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size_bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return with_symbol(__func__, symbol, offset, size_bytes,
                     [&](void* from) { return cudaMemcpy(to, from, size_bytes, kind); });
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return with_symbol(__func__, symbol, 0, 0, [&](void* found) {
    *address = found;
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size_bytes,
                                      size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return with_symbol(__func__, symbol, offset, size_bytes, [&](void* from) {
    return cudaMemcpyAsync(to, from, size_bytes, kind, stream);
  });
}

cudaError_t cudaGetSymbolSize(size_t* size_bytes, const void* symbol) {
  return with_symbol(__func__, symbol, 0, 0, [&](void* /*found*/) {
    *size_bytes = AnswerRuntime::current().variable_at(symbol)->size();
    return cudaSuccess;
  });
}

// NOLINTEND(readability-identifier-naming)
