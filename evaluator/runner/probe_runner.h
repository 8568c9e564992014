#pragma once

// What the runner of a probe does beyond any other runner. See probe.h.

#include <optional>

#include "evaluator/runner/hollow_operands.h"
#include "profiler/timer.h"
#include "sandbox/confinement/confinement.h"

namespace warpmark {

class EstimateTimer;
class VirtualDevice;

// Makes this process's memory hollow, and adds a probe's limits. Before the device is opened.
void prepare_for_probe(Confinement& confinement);

class ProbeRunner {
 public:
  // Both must be the virtual device's.
  ProbeRunner(Device& device, const Timer& timer, bool reports_steps);

  // From the judge's layouts. Gives the weights.
  Weights::Map make_operands(const Json& layouts);
  Tensors inputs() const { return inputs_.value().tensors(); }

  // Adds to the reply about a call that came to an end.
  void add_findings(const Tensors& outputs, Json& reply) const;
  // Each withdraws a failure in the reply that made-up values could have caused.
  void end_loading(Json& reply);
  void end_call(Json& reply) const;

 private:
  VirtualDevice& device_;
  const EstimateTimer& timer_;
  bool reports_steps_;
  std::optional<HollowOperands> weights_;
  std::optional<HollowOperands> inputs_;
  bool has_loading_read_back_ = false;
};

}  // namespace warpmark
