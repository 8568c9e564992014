#include "reference/check_kernels.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include <algorithm>

#include "compiler/toolchain/artifacts.h"
#include "core/support/files.h"

namespace warpmark {
namespace {

// As in check_kernels.cu.
constexpr unsigned block_threads = 256;
// Several waves, so that no multiprocessor idles for long at the end.
constexpr std::int64_t blocks_per_multiprocessor = 24;

const CheckKernels* current = nullptr;

bool is_narrow_float(at::ScalarType type) {
  return type == at::kFloat || type == at::kHalf || type == at::kBFloat16;
}

bool is_served(const at::Tensor& tensor) {
  return tensor.is_cuda() && !tensor.is_neg() && !tensor._is_zerotensor() &&
         (is_narrow_float(tensor.scalar_type()) || tensor.scalar_type() == at::kDouble);
}

std::string suffix_of(const at::Tensor& tensor) {
  return "_" + std::string(c10::getDtypeNames(tensor.scalar_type()).first);
}

}  // namespace

// Summary in check_kernels.cu.
struct CheckKernels::BlockSummary {
  double sum_of_squares = 0;
  double largest = 0;
  std::int64_t largest_index = 0;
  std::int64_t over_limit = 0;
  double effect_squares = 0;
  double products = 0;
};

CheckKernels::CheckKernels(Device& device, const std::filesystem::path& folder) : device_(device) {
  require_success(
      device.load_kernels(read_file(folder / artifact::cubin), read_file(folder / artifact::ptx)));
  current = this;
}

CheckKernels::~CheckKernels() { current = nullptr; }

const CheckKernels* CheckKernels::find() { return current; }

unsigned CheckKernels::blocks_for(std::int64_t elements) const {
  return std::min(elements / block_threads + 1,
                  blocks_per_multiprocessor * device_.gpu().multiprocessors);
}

template <class... Arguments>
void CheckKernels::launch(const std::string& kernel, unsigned blocks,
                          const Arguments&... arguments) const {
  require_success(device_.launch({.kernel = kernel,
                                  .grid = blocks,
                                  .block = block_threads,
                                  .arguments = {std::as_bytes(std::span(&arguments, 1))...}}));
}

template <class... Arguments>
CheckKernels::BlockSummary CheckKernels::summarise(const std::string& kernel, std::int64_t elements,
                                                   const Arguments&... arguments) const {
  const unsigned blocks = blocks_for(elements);
  const at::Tensor summaries =
      at::empty({blocks, sizeof(BlockSummary)}, at::TensorOptions(at::kCUDA).dtype(at::kByte));
  launch(kernel, blocks, arguments..., summaries.data_ptr());
  const at::Tensor on_host = summaries.cpu();
  BlockSummary all;
  for (const BlockSummary& block :
       std::span(static_cast<const BlockSummary*>(on_host.const_data_ptr()), blocks)) {
    all.sum_of_squares += block.sum_of_squares;
    all.over_limit += block.over_limit;
    all.effect_squares += block.effect_squares;
    all.products += block.products;
    if (std::pair(block.largest, -block.largest_index) >
        std::pair(all.largest, -all.largest_index)) {
      all.largest = block.largest;
      all.largest_index = block.largest_index;
    }
  }
  return all;
}

std::optional<double> CheckKernels::sum_of_squares(const at::Tensor& tensor) const {
  if (!is_served(tensor)) return std::nullopt;
  // The order of the elements does not matter here.
  const at::Tensor values = tensor.is_non_overlapping_and_dense() ? tensor : tensor.contiguous();
  return summarise("square" + suffix_of(values), values.numel(), values.const_data_ptr(),
                   values.numel())
      .sum_of_squares;
}

std::optional<ErrorSummary> CheckKernels::measure_error(const at::Tensor& actual,
                                                        const at::Tensor& expected,
                                                        const Tolerance& tolerance) const {
  if (!is_served(actual) || !is_served(expected) ||
      (expected.scalar_type() != at::kDouble && expected.scalar_type() != actual.scalar_type())) {
    return std::nullopt;
  }
  const std::int64_t count = expected.numel();
  TORCH_CHECK(actual.numel() == count, "the tensors to compare differ in size");
  const at::Tensor flat_actual = actual.contiguous();
  const at::Tensor flat_expected = expected.contiguous();
  const BlockSummary errors = summarise(
      "compare" + suffix_of(actual) + suffix_of(expected), count, flat_actual.const_data_ptr(),
      flat_expected.const_data_ptr(), count, tolerance.floor, tolerance.max_error);
  return ErrorSummary{errors.largest, root_of_mean(errors.sum_of_squares, count),
                      errors.over_limit > 0 ? errors.largest_index : 0, errors.over_limit};
}

std::optional<Regression> CheckKernels::regress(const at::Tensor& actual,
                                                const at::Tensor& expected,
                                                const at::Tensor& effect, double floor) const {
  const std::int64_t count = expected.numel();
  const auto is = [&](const at::Tensor& tensor, at::ScalarType type) {
    return is_served(tensor) && tensor.scalar_type() == type && tensor.is_contiguous() &&
           tensor.numel() == count;
  };
  if (!is(actual, at::kFloat) || !is(expected, at::kDouble) || !is(effect, at::kBFloat16)) {
    return std::nullopt;
  }
  const BlockSummary sums =
      summarise("regress", count, actual.const_data_ptr(), expected.const_data_ptr(),
                effect.const_data_ptr(), count, floor);
  return Regression{sums.sum_of_squares, sums.effect_squares, sums.products};
}

std::optional<at::Tensor> CheckKernels::nudged(const at::Tensor& tensor, double most) const {
  if (!is_served(tensor) || !is_narrow_float(tensor.scalar_type()) || !tensor.is_contiguous()) {
    return std::nullopt;
  }
  at::Tensor result = at::empty_like(tensor);
  const auto seed = at::empty({}, at::kLong).random_().item<std::int64_t>();
  launch("nudge" + suffix_of(tensor), blocks_for(tensor.numel()), tensor.const_data_ptr(),
         result.data_ptr(), tensor.numel(), static_cast<float>(most), seed);
  return result;
}

}  // namespace warpmark
