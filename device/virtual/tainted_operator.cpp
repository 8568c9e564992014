#include "device/virtual/tainted_operator.h"

#include <ATen/ops/empty.h>

#include <cstring>

#include "device/memory/virtual_memory.h"
#include "device/operators/operator_arguments.h"
#include "device/virtual/taints.h"

namespace warpmark {
namespace {

using emulator::OtherByte;

void put_in_place(const emulator::Variant& variant, std::byte OtherByte::* value) {
  for (const OtherByte& byte : variant.bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* address = reinterpret_cast<const void*>(byte.address);
    if (std::byte* place = VirtualMemory::of_this_process().find(address, 1)) *place = byte.*value;
  }
}

// What the operator would write in place goes to copies.
torch::jit::Stack arguments_for_replay(const c10::FunctionSchema& schema,
                                       const torch::jit::Stack& stack) {
  torch::jit::Stack arguments(stack.end() - std::ssize(schema.arguments()), stack.end());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const c10::AliasInfo* alias = schema.arguments()[i].alias_info();
    if (alias != nullptr && alias->isWrite()) arguments[i] = arguments[i].deepcopy();
  }
  return arguments;
}

std::vector<OtherByte> differences(const at::Tensor& actual, const at::Tensor& other) {
  const auto size_bytes = static_cast<std::int64_t>(actual.storage().nbytes());
  const auto* ours = static_cast<const std::byte*>(actual.storage().data());
  const at::Tensor copy = at::empty({size_bytes / actual.element_size() + 1}, actual.options());
  auto* theirs = static_cast<std::byte*>(copy.mutable_data_ptr());
  std::memcpy(theirs, ours, size_bytes);
  copy.as_strided(actual.sizes(), actual.strides(), actual.storage_offset()).copy_(other);
  std::vector<OtherByte> bytes;
  for (std::int64_t i = 0; i < size_bytes && bytes.size() < emulator::max_variant_bytes; ++i) {
    if (ours[i] != theirs[i]) bytes.push_back({static_cast<std::uint64_t>(i), ours[i], theirs[i]});
  }
  return bytes;
}

}  // namespace

TaintedOperator::TaintedOperator(const c10::OperatorHandle& op,
                                 const std::vector<at::Tensor>& inputs, Side side)
    : op_(op) {
  const std::string& name = op.schema().name();
  if (inputs.empty() || !reads_its_inputs(name) || op.hasTag(at::Tag::inplace_view)) return;
  Taints& taints = Taints::of_this_process();
  const bool overwrites = name == "aten::copy_" || name == "aten::fill_" || name == "aten::zero_";
  // The output leaves by a copy, and a second call would draw other numbers.
  const bool ends_here = overwrites || side == Side::host || gives_values_to_host(name) ||
                         op.hasTag(at::Tag::nondeterministic_seeded);
  for (auto& [variant, message] :
       taints.variants_in({inputs.begin() + (overwrites ? 1 : 0), inputs.end()})) {
    ends_here ? taints.confirm(std::move(message))
              : replays_.push_back({variant, std::move(message)});
  }
  if (overwrites) taints.settle(inputs[0]);
}

void TaintedOperator::try_variants(const torch::jit::Stack& stack,
                                   const std::function<void(torch::jit::Stack&)>& call) {
  for (Replay& replay : replays_) {
    put_in_place(*replay.variant, &OtherByte::other);
    try {
      torch::jit::Stack results = arguments_for_replay(op_.schema(), stack);
      call(results);
      replay.outputs = tensors_among(results);
    } catch (const std::exception&) {
      replay.goes_astray = true;
    }
    put_in_place(*replay.variant, &OtherByte::actual);
  }
}

void TaintedOperator::compare_with(const std::vector<at::Tensor>& outputs) {
  for (Replay& replay : replays_) {
    const auto are_alike = [](const at::Tensor& one, const at::Tensor& other) {
      return one.has_storage() && one.sizes() == other.sizes();
    };
    // One that returns nothing has changed its arguments in a way that is not followed.
    replay.goes_astray = replay.goes_astray || (outputs.empty() && op_.schema().is_mutable()) ||
                         !std::ranges::equal(outputs, replay.outputs, are_alike);
    for (std::size_t i = 0; i < outputs.size() && !replay.goes_astray; ++i) {
      const bool is_view = outputs[i].is_alias_of(replay.outputs[i]);
      replay.differences.push_back(is_view ? std::vector<OtherByte>()
                                           : differences(outputs[i], replay.outputs[i]));
    }
    replay.outputs.clear();
  }
}

void TaintedOperator::pass_on(const std::vector<at::Tensor>& outputs) {
  Taints& taints = Taints::of_this_process();
  for (Replay& replay : replays_) {
    if (replay.goes_astray) taints.confirm(std::move(replay.message));
    for (std::size_t i = 0; i < replay.differences.size(); ++i) {
      if (op_.schema().is_mutable()) settle(outputs[i], *replay.variant);
      const auto storage = reinterpret_cast<std::uintptr_t>(outputs[i].storage().data());
      for (OtherByte& byte : replay.differences[i]) byte.address += storage;
      std::vector<OtherByte>& bytes = replay.variant->bytes;
      bytes.insert(bytes.begin(), replay.differences[i].begin(), replay.differences[i].end());
      bytes.resize(std::min(bytes.size(), emulator::max_variant_bytes));
    }
  }
}

}  // namespace warpmark
