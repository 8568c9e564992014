#include "evaluator/runner/probe_runner.h"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <new>

#include "device/memory/hollow_memory.h"
#include "device/memory/host_clock.h"
#include "device/memory/virtual_memory.h"
#include "evaluator/runner/runner.h"
#include "evaluator/runner/tensor_exchange.h"
#include "profiler/estimate_timer.h"

namespace warpmark {
namespace {

// With what LibTorch and Python hold already, that stays under 1 GiB.
constexpr std::uint64_t max_added_bytes = 512 << 20;

// What counts against a limit on private writable memory.
std::uint64_t data_bytes() {
  std::ifstream sizes("/proc/self/statm");
  std::uint64_t pages = 0;
  constexpr int data_field = 6;
  for (int field = 0; field < data_field; ++field) sizes >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

void withdraw_failure(Json& reply) {
  if (!reply.contains("failure")) return;
  const Verdict failure = reply["failure"];
  if (failure.status == Status::unsupported) return;
  reply = {{"failure", excused_by_steering(failure)}};
}

}  // namespace

void prepare_for_probe(Confinement& confinement) {
  make_memory_hollow();
  confinement.max_memory_bytes =
      std::min(confinement.max_memory_bytes, data_bytes() + max_added_bytes);
  // A real machine would have had room, so the answer must not be seen to fail.
  std::set_new_handler(std::abort);
}

ProbeRunner::ProbeRunner(Device& device, const Timer& timer, bool reports_steps)
    : device_(dynamic_cast<VirtualDevice&>(device)),
      timer_(dynamic_cast<const EstimateTimer&>(timer)),
      reports_steps_(reports_steps) {}

Weights::Map ProbeRunner::make_operands(const Json& layouts) {
  inputs_.emplace(device_, "input", layouts.at("inputs"), layouts.at("values"));
  const HollowOperands& weights = weights_.emplace(device_, "weight", layouts.at("weights"));
  return by_name(weights.layout(), weights.tensors());
}

void ProbeRunner::add_findings(const Tensors& outputs, Json& reply) const {
  const VirtualMemory& memory = VirtualMemory::of_this_process();
  reply["peak_bytes"] = memory.usage().peak_bytes;
  for (const at::Tensor& output : outputs) {
    if (!device_.knows_what_was_written() || !output.has_storage()) continue;
    const std::size_t size_bytes = output.numel() * output.element_size();
    const std::size_t written_bytes = memory.written_bytes(output.storage().data());
    // With a tenth to spare, for turns of a loop that write more than those that ran.
    if (size_bytes > emulator::max_solid_bytes && output.is_non_overlapping_and_dense() &&
        written_bytes < size_bytes / 10 * 9) {
      reply["unwritten_output"] = fmt::format(
          "the kernels write at most {} of the output's {} bytes", written_bytes, size_bytes);
    }
  }
  if (!reports_steps_) return;
  reply["steps"] = Json::array();
  for (const CallStep& step : timer_.steps()) reply["steps"].push_back(step_json(step));
}

void ProbeRunner::end_loading(Json& reply) {
  has_loading_read_back_ = take_read_back();
  if (has_loading_read_back_) withdraw_failure(reply);
}

void ProbeRunner::end_call(Json& reply) const {
  if (!take_read_back() && !has_loading_read_back_) return;
  withdraw_failure(reply);
  reply["may_steer_by_values"] = true;
}

}  // namespace warpmark
