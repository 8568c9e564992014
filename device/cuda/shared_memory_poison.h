#pragma once

// On a card, a kernel finds in shared memory whatever earlier kernels left there, often zeros. An
// answer that reads what it never wrote can then pass by luck. This fills it with NaN first.

#include "device/cuda/cuda_driver.h"

namespace warpmark {

class SharedMemoryPoison {
 public:
  // Loads its kernel into the current context, with which it goes.
  SharedMemoryPoison(const CudaDriver& driver, int multiprocessors, int block_bytes);

  // Takes all of every multiprocessor's, in the stream's order.
  CUresult launch(CUstream stream) const;

 private:
  const CudaDriver& driver_;
  unsigned blocks_;
  unsigned block_bytes_;
  CUfunction kernel_ = nullptr;
  CUresult loading_ = CUDA_SUCCESS;
};

}  // namespace warpmark
