#include "evaluator/runner/tensor_exchange.h"

#include <c10/util/accumulate.h>
#include <fmt/format.h>

#include <cmath>

#include "reference/loaded_problem.h"

namespace warpmark {
namespace {

// LibTorch's alignment on a GPU.
constexpr std::size_t alignment_bytes = 512;
constexpr std::size_t max_dimensions = 16;

}  // namespace

TensorExchange::TensorExchange(Device& device, const std::string& role,
                               std::vector<TensorDescription> layout)
    : device_(device), role_(role), layout_(std::move(layout)) {
  buffer_ = device.create_shared(place_tensors());
}

TensorExchange::TensorExchange(Device& device, const Json& shared,
                               const std::vector<FileDescriptor>& descriptors)
    : device_(device), role_(shared.at("role")), layout_(shared.at("layout")) {
  SharedHandle handle{.size_bytes = place_tensors(), .bytes = shared.at("handle")};
  if (shared.contains("descriptor"))
    handle.descriptor = descriptors.at(shared["descriptor"]).number();
  buffer_ = device.open_shared(handle);
}

// Returns the buffer's size. The gaps make a stray access fault instead of finding a neighbour.
std::size_t TensorExchange::place_tensors() {
  std::size_t offset = alignment_bytes;
  for (const TensorDescription& tensor : layout_) {
    offsets_.push_back(offset);
    offset += (bytes_of(tensor) / alignment_bytes + 2) * alignment_bytes;
  }
  return offset;
}

Json TensorExchange::share(std::vector<int>& descriptors) const {
  const SharedHandle handle = buffer_->handle();
  Json shared{{"role", role_}, {"layout", layout_}, {"handle", handle.bytes}};
  if (handle.descriptor) {
    shared["descriptor"] = descriptors.size();
    descriptors.push_back(*handle.descriptor);
  }
  return shared;
}

Tensors TensorExchange::tensors() const {
  Tensors tensors;
  for (std::size_t i = 0; i < layout_.size(); ++i) {
    const TensorDescription& tensor = layout_[i];
    const at::Tensor bytes =
        device_.view_as_tensor({buffer_->data() + offsets_[i], bytes_of(tensor)},
                               fmt::format("{} '{}'", role_, tensor.name));
    tensors.push_back(bytes.view(dtype_of(tensor)).view(tensor.shape));
  }
  return tensors;
}

void TensorExchange::write(const Tensors& values) const {
  const Tensors targets = tensors();
  for (std::size_t i = 0; i < targets.size(); ++i) targets[i].copy_(values.at(i));
  // The other process has no stream in common with this one.
  require_success(device_.synchronize());
}

std::optional<Tensors> TensorExchange::viewed_as(
    const std::vector<TensorDescription>& forms) const {
  if (forms == layout_) return tensors();
  const auto fits = [](const TensorDescription& form, const TensorDescription& room) {
    // As a double, since a runner may report any extents.
    double elements = 1;
    for (const std::int64_t extent : form.shape)
      elements *= extent < 0 ? HUGE_VAL : static_cast<double>(extent);
    return form.dtype == room.dtype && room.shape.size() == 1 &&
           form.shape.size() <= max_dimensions && elements <= static_cast<double>(room.shape[0]);
  };
  if (!std::ranges::equal(forms, layout_, fits)) return std::nullopt;
  Tensors views = tensors();
  for (std::size_t i = 0; i < views.size(); ++i) {
    views[i] = views[i].slice(0, 0, c10::multiply_integers(forms[i].shape)).view(forms[i].shape);
  }
  return views;
}

void TensorExchange::poison() const {
  for (const at::Tensor& tensor : tensors()) tensor.view({-1}).view(at::kByte).fill_(poison_byte);
  require_success(device_.synchronize());
}

Weights::Map by_name(const std::vector<TensorDescription>& layout, const Tensors& tensors) {
  Weights::Map named;
  for (std::size_t i = 0; i < tensors.size(); ++i) named[layout[i].name] = tensors[i];
  return named;
}

}  // namespace warpmark
