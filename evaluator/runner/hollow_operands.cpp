#include "evaluator/runner/hollow_operands.h"

#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/tensor.h>
#include <fmt/format.h>

#include <cstring>

#include "device/memory/hollow_memory.h"
#include "reference/loaded_problem.h"

namespace warpmark {

HollowOperands::HollowOperands(Device& device, std::string role,
                               std::vector<TensorDescription> layout, Json values)
    : device_(device),
      role_(std::move(role)),
      layout_(std::move(layout)),
      values_(std::move(values)) {
  for (const TensorDescription& tensor : layout_) {
    blocks_.push_back(allocate_hollow(bytes_of(tensor), dtype_of(tensor), Side::device));
    if (tensor.is_scalar || !values_.contains(tensor.name)) continue;
    const at::Tensor elements =
        at::tensor(values_[tensor.name].get<std::vector<std::int64_t>>()).to(dtype_of(tensor));
    std::memcpy(blocks_.back().get(), elements.const_data_ptr(), bytes_of(tensor));
  }
}

Tensors HollowOperands::tensors() const {
  Tensors tensors;
  for (std::size_t i = 0; i < layout_.size(); ++i) {
    const TensorDescription& tensor = layout_[i];
    if (tensor.is_scalar) {
      tensors.push_back(at::scalar_tensor(values_.at(tensor.name).get<double>(), dtype_of(tensor)));
      continue;
    }
    const at::Tensor bytes = device_.view_as_tensor({blocks_[i].get(), bytes_of(tensor)},
                                                    fmt::format("{} '{}'", role_, tensor.name));
    tensors.push_back(bytes.view(dtype_of(tensor)).view(tensor.shape));
  }
  return tensors;
}

}  // namespace warpmark
