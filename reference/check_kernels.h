#pragma once

// The judge's passes over whole tensors, as one kernel each (check_kernels.cu). With LibTorch's
// operators a comparison moves 36 times the output's bytes, which at the full size is most of a
// verdict's time on a card.
//
// They serve floating tensors on the device. For anything else they give nothing, and the caller
// uses LibTorch, as it always does on the virtual device, where that is faster than emulating.

#include <filesystem>
#include <optional>

#include "device/device.h"
#include "reference/comparison.h"
#include "reference/tf32_rounding.h"

namespace warpmark {

class CheckKernels {
 public:
  // `folder` is from Compiler::compile_check_kernels. They must be the device's first image.
  CheckKernels(Device& device, const std::filesystem::path& folder);
  ~CheckKernels();
  CheckKernels(const CheckKernels&) = delete;
  CheckKernels& operator=(const CheckKernels&) = delete;

  // The process's, like its one device. Null if it has none.
  static const CheckKernels* find();

  std::optional<double> sum_of_squares(const at::Tensor& tensor) const;
  std::optional<ErrorSummary> measure_error(const at::Tensor& actual, const at::Tensor& expected,
                                            const Tolerance& tolerance) const;
  std::optional<Regression> regress(const at::Tensor& actual, const at::Tensor& expected,
                                    const at::Tensor& effect, double floor) const;
  // Multiplies each element that is not whole by a factor within `most` of 1. It draws its seed
  // from LibTorch's generator.
  std::optional<at::Tensor> nudged(const at::Tensor& tensor, double most) const;

 private:
  struct BlockSummary;

  unsigned blocks_for(std::int64_t elements) const;
  template <class... Arguments>
  void launch(const std::string& kernel, unsigned blocks, const Arguments&... arguments) const;
  // For a kernel whose last argument takes a summary from each block.
  template <class... Arguments>
  BlockSummary summarise(const std::string& kernel, std::int64_t elements,
                         const Arguments&... arguments) const;

  Device& device_;
};

}  // namespace warpmark
