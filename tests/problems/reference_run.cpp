#include "tests/problems/reference_run.h"

#include <cstring>
#include <span>

#include "core/problem/safetensors.h"
#include "core/support/files.h"
#include "core/support/json.h"

namespace warpmark {
namespace {

template <class Element>
std::string bytes_as(const std::vector<double>& values) {
  std::string bytes(values.size() * sizeof(Element), '\0');
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto element = static_cast<Element>(values[i]);
    std::memcpy(&bytes[i * sizeof element], &element, sizeof element);
  }
  return bytes;
}

template <class Element>
std::vector<double> values_in(const std::string& bytes) {
  std::vector<Element> elements(bytes.size() / sizeof(Element));
  std::memcpy(elements.data(), bytes.data(), bytes.size());
  return {elements.begin(), elements.end()};
}

std::vector<double> values_of(const StoredTensor& tensor) {
  const std::string& dtype = tensor.description.dtype;
  if (dtype == "float64") return values_in<double>(tensor.bytes);
  if (dtype == "int64") return values_in<std::int64_t>(tensor.bytes);
  if (dtype == "int32") return values_in<std::int32_t>(tensor.bytes);
  if (dtype == "uint8" || dtype == "bool") return values_in<std::uint8_t>(tensor.bytes);
  throw std::runtime_error("a run in float64 gave an output in " + dtype);
}

}  // namespace

const Worker& shared_worker() {
  static const Worker worker;
  return worker;
}

ReferenceRun::ReferenceRun(const std::string& id, Dims overrides)
    : problem_(Catalog::built_in().find(id)),
      settings_{.dims = std::move(overrides), .precision = Precision::fp64, .seed = 1} {
  const ProblemDescription description = shared_worker().describe(problem_, settings_);
  dims_ = description.dims;
  for (const auto* tensors : {&description.inputs, &description.weights}) {
    for (const TensorDescription& tensor : *tensors) {
      declared_[tensor.name] = {tensor.shape, tensor.dtype.starts_with("float")};
    }
  }
}

Array ReferenceRun::zeros(const std::string& name) const {
  const std::vector<std::int64_t>& shape = declared_.at(name).shape;
  std::size_t elements = 1;
  for (const std::int64_t extent : shape) elements *= extent;
  return {shape, std::vector<double>(elements)};
}

std::vector<Array> ReferenceRun::outputs(const Arrays& given) const {
  const TemporaryFolder folder;
  const auto in = folder.path() / "in.safetensors";
  const auto out = folder.path() / "out.safetensors";
  std::vector<StoredTensor> tensors;
  for (const auto& [name, array] : given) {
    const bool is_floating = declared_.at(name).is_floating;
    tensors.push_back(
        {{name, array.shape, is_floating ? "float64" : "int64"},
         is_floating ? bytes_as<double>(array.values) : bytes_as<std::int64_t>(array.values)});
  }
  write_safetensors(in, std::exchange(tensors, {}));
  shared_worker().run_reference(problem_, settings_, load_gpu_spec(settings_.gpu), in, out);

  std::vector<Array> arrays;
  for (const StoredTensor& tensor : read_safetensors(out)) {
    arrays.push_back({tensor.description.shape, values_of(tensor)});
  }
  return arrays;
}

}  // namespace warpmark
