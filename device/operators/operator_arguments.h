#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <span>
#include <string_view>
#include <vector>

namespace warpmark {

// False for an operator that an answer has registered, and for a Python autograd.Function, which
// LibTorch records as one. Those only pass the work on, to kernels and to other operators.
inline bool is_libtorchs_own(std::string_view qualified_name) {
  return qualified_name.starts_with("aten::");
}

// Whether the operator's result is new memory that nothing has written.
inline bool only_allocates(std::string_view qualified_name) {
  return qualified_name.starts_with("aten::empty") || qualified_name.starts_with("aten::new_empty");
}

// False for one that takes only their shapes.
inline bool reads_its_inputs(std::string_view qualified_name) {
  return !qualified_name.ends_with("_like") && !qualified_name.starts_with("aten::new_");
}

// Whether the operator's result is a number or a truth that the host takes from tensors' values.
inline bool gives_values_to_host(std::string_view qualified_name) {
  return qualified_name == "aten::item" || qualified_name == "aten::_local_scalar_dense" ||
         qualified_name == "aten::is_nonzero" || qualified_name == "aten::equal" ||
         qualified_name == "aten::allclose";
}

// The defined tensors among an operator's arguments or results, those in lists included.
inline std::vector<at::Tensor> tensors_among(std::span<const c10::IValue> values) {
  std::vector<at::Tensor> tensors;
  const auto add = [&](const c10::IValue& value) {
    if (value.isTensor() && value.toTensor().defined()) tensors.push_back(value.toTensor());
  };
  for (const c10::IValue& value : values) {
    add(value);
    if (!value.isList()) continue;
    for (const c10::IValue& element : value.toListRef()) add(element);
  }
  return tensors;
}

}  // namespace warpmark
