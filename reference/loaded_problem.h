#pragma once

// A problem inside a judge, in either language. The oracle, the audit and the timer know it only
// through this interface.

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "core/problem/catalog.h"
#include "core/problem/problem_description.h"
#include "core/settings/settings.h"
#include "device/operators/operator_work.h"
#include "reference/round_plan.h"
#include "warpmark/declaration.h"
#include "warpmark/entry_point.h"

namespace warpmark {

class Device;

// A problem's forward, bound to one set of weights. The problem must outlive it.
using Reference = std::function<Tensors(const Tensors& inputs)>;

// Does all that comes before a call of forward, and returns the call, which is what is timed.
using TimedReference = std::function<std::function<Tensors()>(const Tensors& inputs)>;

// A problem at one size, in either language. Whatever goes wrong inside the problem's own code is
// thrown as a UsageError that names it and the line.
class LoadedProblem {
 public:
  LoadedProblem(const LoadedProblem&) = delete;
  LoadedProblem& operator=(const LoadedProblem&) = delete;
  virtual ~LoadedProblem() = default;

  const std::string& id() const { return id_; }
  Precision precision() const { return precision_; }
  virtual const Problem& declaration() const = 0;

  // Allocates no tensor of the problem's size, and needs no device.
  virtual ProblemDescription describe() const = 0;
  // Likewise: the work of forward, with TF32 as allow_tf32_as left it before the problem was
  // loaded.
  virtual std::vector<OperatorWork> operators() const = 0;

  // Once the process has opened its device, and before anything below.
  virtual void use_device(Device& /*device*/) const {}

  // `seed` is that of the weights. It decides whatever else is random in the model.
  virtual Reference instantiate(const Weights::Map& weights, std::uint64_t seed) const = 0;
  // The same as the run's baseline.
  virtual TimedReference instantiate_for_timing(const Weights::Map& weights,
                                                std::uint64_t seed) const;

  // What the problem draws by itself, on the device. The rest is drawn as declared.
  virtual Weights::Map own_inputs(InputFamily /*family*/, std::uint64_t /*seed*/) const {
    return {};
  }
  virtual Weights::Map own_weights(Protocol /*protocol*/, std::uint64_t /*seed*/) const {
    return {};
  }

  // Whether its inputs hold ties or NaN on purpose, which a change of their last bits would spoil.
  // Known once inputs have been drawn.
  virtual bool has_exact_inputs() const { return false; }

  // For messages.
  virtual std::string describe_output(std::size_t index) const {
    return "output " + std::to_string(index);
  }
  virtual std::string describe_inputs(InputFamily family) const { return name_of(family); }

  // For code that calls into the problem's. Running out of GPU memory is passed on as it is.
  virtual void run_own_code(const std::function<void()>& action) const = 0;

  // " at gate.cpp:12", where `action` makes NaN or infinity, or nothing if that is not known.
  virtual std::string place_of_non_finite(const std::function<void()>& action) const = 0;

 protected:
  LoadedProblem(std::string id, Precision precision) : id_(std::move(id)), precision_(precision) {}

 private:
  std::string id_;
  Precision precision_;
};

TensorDescription describe_tensor(const std::string& name, const at::Tensor& tensor);
at::ScalarType dtype_of(const TensorDescription& tensor);
std::size_t bytes_of(const TensorDescription& tensor);
double total_bytes(const std::vector<TensorDescription>& tensors,
                   const std::vector<std::string>& left_out = {});
// What a call moves if it reads each operand that matters, and writes each output, once.
double operand_bytes(const ProblemDescription& problem);
// Its two parts. Both leave out what forward updates, since it may touch only a little of a cache.
double read_bytes(const ProblemDescription& problem);
double returned_bytes(const ProblemDescription& problem,
                      const std::vector<TensorDescription>& outputs);

// What an exception from LibTorch or from loaded code says, without a backtrace.
std::string exception_message(const std::exception& error);

}  // namespace warpmark
