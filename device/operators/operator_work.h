#pragma once

// How many bytes and FLOPs a LibTorch operator needs, from its name and its tensors' shapes. The
// estimate prices these, since no library kernel is emulated.

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "core/support/enum_names.h"

namespace warpmark {

struct OperatorCall;

// Operators whose kernels behave alike.
enum class OperatorKind {
  elementwise,
  // With broadcast or strided operands, or moving elements about.
  gather,
  reduction,
  pooling,
  // With softmax.
  normalisation,
  scan,
  matrix_product,
  convolution,
  depthwise_convolution,
  convolution_3d,
  transposed_convolution,
  strided_transposed_convolution,
  transposed_convolution_3d,
  attention,
  recurrence,
};

template <>
struct EnumNames<OperatorKind> {
  static constexpr std::string_view noun = "operator kind";
  static constexpr std::array names{"elementwise",
                                    "gather",
                                    "reduction",
                                    "pooling",
                                    "normalisation",
                                    "scan",
                                    "matrix_product",
                                    "convolution",
                                    "depthwise_convolution",
                                    "convolution_3d",
                                    "transposed_convolution",
                                    "strided_transposed_convolution",
                                    "transposed_convolution_3d",
                                    "attention",
                                    "recurrence"};
};

// The units that do the FLOPs.
enum class ArithmeticUnit { fp32, fp64, tf32_tensor, fp16_tensor };

template <>
struct EnumNames<ArithmeticUnit> {
  static constexpr std::string_view noun = "arithmetic";
  static constexpr std::array names{"fp32", "fp64", "tf32_tensor", "fp16_tensor"};
};

// What the estimate needs to know of how LibTorch carries an operator out on a GPU.
struct OperatorPlan {
  OperatorKind kind = OperatorKind::elementwise;
  ArithmeticUnit arithmetic = ArithmeticUnit::fp32;
  // Kernels that follow each other; for a recurrence, its steps.
  std::int64_t launches = 1;
  // Moved by those that only prepare or finish, such as the one that adds a convolution's bias.
  std::int64_t side_bytes = 0;
  // The elements of the first result, and the terms of each.
  std::int64_t results = 1;
  std::int64_t depth = 1;
  // The shorter side of a product's result. A narrow one leaves most of each tile empty.
  std::int64_t width = 1;
  // A nominal count for an operator that is no product: one for each result or term, and five for
  // each result of a normalisation.
  std::int64_t other_flops = 0;
};

// One LibTorch operator that did work on the device.
struct OperatorWork {
  // "aten::linear"
  std::string name;
  // Of matrix products, convolutions, attention and recurrent layers, at two for each multiply-add.
  std::int64_t flops = 0;
  // Each input read once and each result written once.
  std::int64_t bytes = 0;
  // The most terms that feed one result.
  std::int64_t reduction_length = 1;
  OperatorPlan plan;
};

// Nothing for views, allocations and work on the CPU. The meta device counts as a GPU.
std::optional<OperatorWork> work_of(const OperatorCall& call);

// As a short array, since a reference may have thousands. The name loses its "aten::".
void to_json(nlohmann::json& json, const OperatorWork& work);
void from_json(const nlohmann::json& json, OperatorWork& work);

enum class HostWorkKind {
  operator_call,
  // The answer's, in C++ or Python.
  own_code,
  // Between host and device. Like the two below, it waits for the device to be idle.
  transfer,
  wait,
  // By cudaMalloc or cudaFree.
  allocation,
};

template <>
struct EnumNames<HostWorkKind> {
  static constexpr std::string_view noun = "kind of host work";
  static constexpr std::array names{"operator_call", "own_code", "transfer", "wait", "allocation"};
};

// What keeps the host from issuing more work to the device.
struct HostWork {
  HostWorkKind kind = HostWorkKind::wait;
  std::int64_t flops = 0;
  std::int64_t bytes = 0;
  // Of its own code.
  double measured_us = 0;
};

// For an operator on the CPU, or one that moves values between there and the device. Nothing for
// views and allocations.
std::optional<HostWork> host_work_of(const OperatorCall& call);

}  // namespace warpmark
