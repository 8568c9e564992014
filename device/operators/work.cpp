#include "device/operators/work.h"

#include "core/support/json.h"
#include "device/operators/counters_json.h"

namespace warpmark {

Json step_json(const CallStep& step) {
  if (const auto* work = std::get_if<OperatorWork>(&step)) return *work;
  if (const auto* work = std::get_if<HostWork>(&step)) {
    return {{"host", work->kind},
            {"flops", work->flops},
            {"bytes", work->bytes},
            {"measured_us", work->measured_us}};
  }
  const auto& work = std::get<EmulatedWork>(step);
  return {{"blocks", work.blocks},
          {"is_triton", work.is_triton},
          {"counters", work.counters},
          {"threads", work.block.volume()},
          {"registers", work.resources.registers_per_thread},
          {"shared_bytes", work.resources.static_shared_bytes + work.dynamic_shared_bytes}};
}

CallStep step_of(const Json& json) {
  if (json.is_array()) return json.get<OperatorWork>();
  if (json.contains("host")) {
    return HostWork{.kind = json["host"],
                    .flops = json.at("flops"),
                    .bytes = json.at("bytes"),
                    .measured_us = json.at("measured_us")};
  }
  return EmulatedWork{.blocks = json.at("blocks"),
                      .counters = json.at("counters"),
                      .block = {json.at("threads").get<std::uint32_t>()},
                      .is_triton = json.value("is_triton", false),
                      .resources = {.registers_per_thread = json.at("registers"),
                                    .static_shared_bytes = json.at("shared_bytes")}};
}

}  // namespace warpmark
