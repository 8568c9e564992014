#include "device/cuda/shared_memory_poison.h"

#include <array>

namespace warpmark {
namespace {

// As PTX, since a runner can reach no compiler but the driver's. It takes the number of bytes.
constexpr const char* shared_memory_poison_ptx = R"ptx(
.version 7.0
.target sm_70
.address_size 64
.extern .shared .align 4 .b8 memory[];
.visible .entry poison(.param .u32 size_bytes) {
  .reg .u32 %offset, %step, %end, %address;
  .reg .pred %is_done;
  ld.param.u32 %end, [size_bytes];
  mov.u32 %offset, %tid.x;
  mov.u32 %step, %ntid.x;
  shl.b32 %offset, %offset, 2;
  shl.b32 %step, %step, 2;
next:
  setp.ge.u32 %is_done, %offset, %end;
  @%is_done ret;
  mov.u32 %address, memory;
  add.u32 %address, %address, %offset;
  st.volatile.shared.u32 [%address], 0xFFFFFFFF;
  add.u32 %offset, %offset, %step;
  bra next;
}
)ptx";

}  // namespace

// A multiprocessor holds one such block at a time. Twice their number leaves none out.
SharedMemoryPoison::SharedMemoryPoison(const CudaDriver& driver, int multiprocessors,
                                       int block_bytes)
    : driver_(driver), blocks_(2 * multiprocessors), block_bytes_(block_bytes) {
  CUmodule module = nullptr;
  loading_ = driver.cuModuleLoadData(&module, shared_memory_poison_ptx);
  if (loading_ == CUDA_SUCCESS) loading_ = driver.cuModuleGetFunction(&kernel_, module, "poison");
  if (loading_ != CUDA_SUCCESS) return;
  loading_ = driver.cuFuncSetAttribute(kernel_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                       block_bytes);
}

CUresult SharedMemoryPoison::launch(CUstream stream) const {
  if (loading_ != CUDA_SUCCESS) return loading_;
  unsigned size_bytes = block_bytes_;
  std::array<void*, 1> arguments{&size_bytes};
  return driver_.cuLaunchKernel(kernel_, blocks_, 1, 1, 1024, 1, 1, block_bytes_, stream,
                                arguments.data(), nullptr);
}

}  // namespace warpmark
