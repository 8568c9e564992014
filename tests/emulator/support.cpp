#include "tests/emulator/support.h"

#include <algorithm>
#include <random>
#include <stdexcept>

#include "tests/support/ptx_compiler.h"

namespace warpmark::emulator {

std::string compile_to_ptx(const std::string& cuda) { return compile_cuda(cuda, {"-lineinfo"}); }

std::string kernel_around(const std::string& body, const std::string& declarations) {
  return ".version 8.0\n.target sm_90\n.address_size 64\n" + declarations + R"(
.visible .entry k(.param .u64 data) {
  .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<8>, %lane; .reg .b64 %d<8>, %data;
  ld.param.u64 %data, [data];
  mov.u32 %lane, %tid.x;
)" + body +
         "\n  ret;\n}\n";
}

Module load_module(const std::string& ptx, HostVectors vectors) {
  auto loaded = Module::load(ptx, vectors);
  if (const auto* fault = std::get_if<Fault>(&loaded)) throw std::runtime_error(fault->message);
  return std::get<Module>(std::move(loaded));
}

void TestLaunch::add_buffer(std::span<std::byte> bytes) {
  Buffer& buffer =
      buffers_.emplace_back(Buffer{bytes, std::vector<Chunk>(bytes.size() / sizeof(Chunk) + 3)});
  auto* base = reinterpret_cast<std::byte*>(&buffer.copy[1]);
  launch_.memory.push_back({base, bytes.size(), "buffer " + std::to_string(buffers_.size() - 1)});
  add(base);
}

void TestLaunch::add_bytes(std::span<const std::byte> bytes) {
  launch_.arguments.emplace_back(arguments_.emplace_back(bytes.begin(), bytes.end()));
}

LaunchReport TestLaunch::report(Module& module, const std::string& kernel) {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    std::ranges::copy(buffers_[i].original, launch_.memory[i].base);
  }
  LaunchReport outcome = module.run(kernel, launch_);
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    std::copy_n(launch_.memory[i].base, launch_.memory[i].size_bytes, buffers_[i].original.data());
  }
  return outcome;
}

Counters TestLaunch::run(Module& module, const std::string& kernel) {
  const LaunchReport outcome = report(module, kernel);
  if (outcome.fault) throw std::runtime_error(outcome.fault->message);
  for (const Hazard& finding : outcome.findings) {
    if (finding.can_change_result) throw std::runtime_error(finding.message);
  }
  return outcome.counters;
}

Fault TestLaunch::fault(Module& module, const std::string& kernel) {
  const LaunchReport outcome = report(module, kernel);
  if (!outcome.fault) throw std::runtime_error("the launch succeeded");
  return *outcome.fault;
}

std::vector<float> random_floats(std::size_t count, unsigned seed) {
  std::mt19937 generator(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(generator() >> 8) * 0x1p-23F - 1;
  return values;
}

}  // namespace warpmark::emulator
