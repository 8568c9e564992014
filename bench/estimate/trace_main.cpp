// estimate-trace SELECTION SIZE PROTOCOL operators|calls: prints what each problem's reference
// does, found on the meta device without running it: `operators` for the fit, or `calls` for
// replay.py.

#include <ATen/ops/empty.h>
#include <ATen/ops/scalar_tensor.h>
#include <fmt/format.h>

#include "compiler/compiler.h"
#include "core/support/json.h"
#include "core/support/locations.h"
#include "device/device.h"
#include "device/operators/operator_observer.h"
#include "reference/compiled_problem.h"

namespace warpmark {
namespace {

Json describe_argument(const c10::IValue& value) {
  if (value.isTensor() && value.toTensor().defined()) {
    const at::Tensor& tensor = value.toTensor();
    return {{"shape", tensor.sizes().vec()},
            {"strides", tensor.strides().vec()},
            {"dtype", describe_tensor("", tensor).dtype},
            {"device", tensor.is_cpu() ? "cpu" : "cuda"}};
  }
  if (value.isList()) {
    Json list = Json::array();
    for (const c10::IValue& element : value.toListRef()) list.push_back(describe_argument(element));
    return list;
  }
  if (value.isBool()) return value.toBool();
  if (value.isInt()) return value.toInt();
  // JSON has no infinity.
  if (value.isDouble()) return std::clamp(value.toDouble(), -3e38, 3e38);
  if (value.isString()) return value.toStringRef();
  return value.isDevice() ? Json("cuda") : Json();
}

Json trace(const LoadedProblem& problem) {
  const auto without_data = [](const Operand& operand) {
    return at::empty(operand.shape, at::TensorOptions(at::kMeta).dtype(operand.dtype));
  };
  Tensors inputs;
  for (const Input& input : problem.declaration().inputs()) {
    inputs.push_back(input.scalar ? at::scalar_tensor(*input.scalar, input.dtype)
                                  : without_data(input));
  }
  Weights::Map weights;
  for (const Weight& weight : problem.declaration().weights())
    weights[weight.name] = without_data(weight);
  const Reference reference = problem.instantiate(weights, /*seed=*/0);

  Json line{{"operators", Json::array()}, {"calls", Json::array()}};
  const OperatorObserver observer([&](const OperatorCall& call) {
    const auto work = work_of(call);
    if (!work) return;
    line["operators"].push_back(*work);
    Json arguments = Json::array();
    for (const c10::IValue& argument : call.arguments)
      arguments.push_back(describe_argument(argument));
    line["calls"].push_back(
        {{"name", call.name}, {"overload", call.overload}, {"arguments", arguments}});
  });
  reference(inputs);
  return line;
}

}  // namespace
}  // namespace warpmark

int main(int argc, char** argv) {
  using namespace warpmark;
  try {
    if (argc != 5)
      throw UsageError("usage: estimate-trace SELECTION SIZE PROTOCOL operators|calls");
    const Settings settings{.size = parse_enum<Size>(argv[2]),
                            .protocol = parse_enum<Protocol>(argv[3])};
    // For the protocol's TF32 settings.
    const auto device = open_device(settings);
    const Compiler compiler(cache_folder());
    for (const ProblemFile& file : Catalog::built_in().select(argv[1])) {
      const Json traced =
          trace(CompiledProblem(file, compiler.compile_problem(file), settings, compiler));
      fmt::print("{}\n", dump_json({{"id", file.id}, {argv[4], traced.at(argv[4])}}));
    }
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
