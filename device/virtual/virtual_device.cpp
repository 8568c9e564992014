#include "device/virtual/virtual_device.h"

#include <ATen/ops/from_blob.h>
#include <fmt/format.h>

#include <cstdio>
#include <cstring>
#include <utility>

#include "core/support/text.h"
#include "device/memory/hollow_memory.h"
#include "device/memory/host_access.h"
#include "device/memory/host_block.h"
#include "device/memory/host_clock.h"
#include "device/memory/shared_memory.h"
#include "device/memory/virtual_memory.h"
#include "device/runtime/kernel_limits.h"
#include "device/virtual/stream_order.h"
#include "device/virtual/taints.h"
#include "device/virtual/virtual_tensors.h"

namespace warpmark {
namespace {

constexpr std::size_t max_warnings = 16;

FindingKind kind_of(const emulator::Hazard& finding) {
  using enum FindingKind;
  // In the order of the emulator's kinds.
  constexpr std::array kinds{uninitialised_read, shared_race, global_race, unfinished_copy,
                             warp_synchronous,   other,       other,       shared_race};
  return kinds.at(static_cast<std::size_t>(finding.kind));
}

VirtualMemory& memory() { return VirtualMemory::of_this_process(); }
Taints& taints() { return Taints::of_this_process(); }
StreamOrder& order() { return StreamOrder::of_this_process(); }

DeviceError as_device_error(const emulator::Fault& fault) {
  switch (fault.kind) {
    case emulator::FaultKind::unsupported:
      return {.code = cudaErrorNotSupported,
              .message = fault.message,
              .is_unsupported = true,
              .is_excused = fault.is_excused};
    case emulator::FaultKind::endless:
      return {.code = cudaErrorLaunchTimeout, .message = fault.message, .is_timeout = true};
    case emulator::FaultKind::illegal_address:
      return {cudaErrorIllegalAddress, fault.message};
    case emulator::FaultKind::misaligned_address:
      return {cudaErrorMisalignedAddress, fault.message};
    default:
      return {cudaErrorLaunchFailure, fault.message};
  }
}

emulator::Dim3 as_emulated(dim3 extent) { return {extent.x, extent.y, extent.z}; }

// As the launch or the kernel names it.
std::optional<dim3> cluster_of(const KernelLaunch& launch, const emulator::KernelInfo& kernel) {
  if (launch.cluster || !kernel.required_cluster) return launch.cluster;
  return dim3(kernel.required_cluster->x, kernel.required_cluster->y, kernel.required_cluster->z);
}

// On a GPU, the driver knows what __cluster_dims__ says.
DeviceResult check_required_cluster(const GpuSpec& gpu, const KernelLaunch& launch,
                                    const emulator::KernelInfo& kernel) {
  if (!kernel.required_cluster) return std::nullopt;
  if (launch.cluster && as_emulated(*launch.cluster) != *kernel.required_cluster) {
    return DeviceError{cudaErrorInvalidClusterSize,
                       "the launch's cluster differs from the kernel's __cluster_dims__"};
  }
  return check_cluster(gpu, launch, *cluster_of(launch, kernel));
}

}  // namespace

VirtualDevice::VirtualDevice(GpuSpec gpu, Protocol protocol)
    : gpu_(std::move(gpu)), protocol_(protocol) {
  order() = {};
  install_virtual_tensors();
  watch_for_host_access();
}

VirtualDevice::~VirtualDevice() {
  for (const auto& [address, block] : allocations_) memory().unmap(address);
  for (const void* address : variables_) memory().unmap(address);
}

DeviceResult VirtualDevice::fault() {
  const auto locked = VirtualMemory::lock();
  if (!fault_) fault_ = take_unsupported_use();
  if (!fault_) fault_ = take_host_access();
  if (auto race = order().take_race()) {
    if (protocol_ == Protocol::strict) {
      taints().confirm(std::move(*race));
    } else if (warned_of_.emplace("", emulator::HazardKind::global_race, 0).second) {
      warnings_.push_back({FindingKind::stream_race, std::move(*race)});
    }
  }
  if (auto message = taints().take_confirmed(); message && !fault_) {
    std::erase_if(warnings_,
                  [&](const Finding& warning) { return message->starts_with(warning.text); });
    fault_ = DeviceError{cudaErrorLaunchFailure, std::move(*message)};
  }
  return fault_;
}

DeviceResult VirtualDevice::load_kernels(const std::string& /*cubin*/, const std::string& ptx) {
  const OffHostClock off_clock;
  auto loaded =
      emulator::Module::load(ptx, emulator::best_host_vectors(), memory().next_variables_address());
  if (const auto* fault = std::get_if<emulator::Fault>(&loaded)) return as_device_error(*fault);
  const auto locked = VirtualMemory::lock();
  images_.push_back(std::move(std::get<emulator::Module>(loaded)));
  return std::nullopt;
}

DeviceResult VirtualDevice::launch(const KernelLaunch& launch) {
  const OffHostClock off_clock;
  const auto locked = VirtualMemory::lock();
  // As on a GPU, the launch of a kernel that faults succeeds, and everything after it fails.
  if (fault()) return fault_;
  if (auto error = streams_.check(launch.stream)) return error;
  if (launch.image >= images_.size())
    return DeviceError{cudaErrorInvalidDeviceFunction, "no kernel is loaded"};
  emulator::Module& image = images_[launch.image];
  const emulator::KernelInfo kernel = image.kernel(launch.kernel).value_or(emulator::KernelInfo{});
  if (auto error = check_required_cluster(gpu_, launch, kernel)) return error;
  const std::optional<dim3> cluster = cluster_of(launch, kernel);
  const bool overlaps_last = launch.may_start_early && !kernel.waits_for_earlier_grid;
  if (overlaps_last && !is_memory_hollow()) order().follow();
  const bool varies_garbage = protocol_ == Protocol::strict && !is_memory_hollow();
  const emulator::Launch emulated{
      .grid = as_emulated(launch.grid),
      .block = as_emulated(launch.block),
      .dynamic_shared_bytes = launch.dynamic_shared_bytes,
      .arguments = launch.arguments,
      .memory = memory().regions(),
      .is_cooperative = launch.is_cooperative,
      .settles_races_in_step = protocol_ != Protocol::strict,
      .garbage = varies_garbage ? std::optional(std::byte{garbage_byte().load()}) : std::nullopt,
      .has_coarsened_half = coarse_halves().is_on ? &coarse_halves().was_used : nullptr,
      .reports_accesses = order().is_followed(),
      .source_name = launch.is_triton ? "answer.py" : "answer.cu",
      .cluster = cluster ? std::optional(as_emulated(*cluster)) : std::nullopt};
  taints().follow(image, launch.kernel, emulated);
  emulator::LaunchReport report = is_memory_hollow() ? sample(image, launch.kernel, emulated)
                                                     : image.run(launch.kernel, emulated);
  std::fwrite(report.printed.data(), 1, report.printed.size(), stdout);
  if (report.fault) {
    fault_ = as_device_error(*report.fault);
    note_first_error();
  }
  // Triton's own code has harmless ones, as when several threads store one value.
  if (launch.is_triton)
    std::erase_if(report.findings, [](const auto& found) { return !found.can_change_result; });
  note_findings(launch.kernel, emulated.source_name, report.findings);
  if (!report.fault) {
    if (emulated.reports_accesses) {
      order().issue(
          launch.stream, "the kernel " + demangle(launch.kernel), std::move(report.accesses),
          overlaps_last ? StreamOrder::Issued::early_kernel : StreamOrder::Issued::kernel);
    }
    note_work(EmulatedWork{emulated.grid.volume(), report.counters, launch.kernel, emulated.grid,
                           emulated.block, launch.dynamic_shared_bytes, std::move(report.lines),
                           launch.image, launch.is_triton, launch.specialisation});
  }
  return std::nullopt;
}

emulator::LaunchReport VirtualDevice::sample(emulator::Module& image, const std::string& kernel,
                                             const emulator::Launch& launch) {
  emulator::SampleReport report = sampler_.sample(image, kernel, launch);
  knows_what_was_written_ = knows_what_was_written_ && report.are_writes_certain;
  for (const auto& [address, size_bytes] : report.most_written_bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    memory().note_written(reinterpret_cast<void*>(address), size_bytes);
  }
  if (auto& fault = report.launch.fault; fault && fault->kind == emulator::FaultKind::unsupported) {
    fault->message =
        fmt::format("the kernel {} cannot be sampled: {}", demangle(kernel), fault->message);
  }
  return std::move(report.launch);
}

void VirtualDevice::note_findings(const std::string& kernel, std::string_view file,
                                  const std::vector<emulator::Hazard>& findings) {
  for (const emulator::Hazard& finding : findings) {
    const bool is_followed = finding.can_change_result && protocol_ == Protocol::strict;
    if (is_followed) taints().add(kernel, finding);
    if (warned_of_.size() < max_warnings &&
        warned_of_.emplace(kernel, finding.kind, finding.source_line).second) {
      warnings_.push_back({kind_of(finding), is_followed ? finding.description : finding.message,
                           std::string(finding.source_line == 0 ? "" : file), finding.source_line});
    }
  }
}

void VirtualDevice::note_work(EmulatedWork work) {
  // Only for an answer that times its own kernels to choose among them: any clock will do that
  // repeats, and that runs longer for more work.
  const double instructions_per_us = 1000 * gpu_.clock_ghz * gpu_.multiprocessors;
  streams_.advance_clock(1 + static_cast<double>(work.counters.warp_instructions) /
                                 instructions_per_us);
  work_.emplace_back(std::move(work));
}

void VirtualDevice::note_work(HostWork work) {
  const auto locked = VirtualMemory::lock();
  work_.emplace_back(work);
}

void VirtualDevice::begin_call() {
  const auto locked = VirtualMemory::lock();
  work_.clear();
  sampler_ = {};
}

std::vector<CallStep> VirtualDevice::take_work() {
  const auto locked = VirtualMemory::lock();
  return std::exchange(work_, {});
}

std::optional<EmulatedWork> VirtualDevice::take_last_launch() {
  const auto locked = VirtualMemory::lock();
  auto* last = work_.empty() ? nullptr : std::get_if<EmulatedWork>(&work_.back());
  if (last == nullptr) return std::nullopt;
  EmulatedWork launch = std::move(*last);
  work_.pop_back();
  return launch;
}

std::vector<Finding> VirtualDevice::take_warnings() {
  const auto locked = VirtualMemory::lock();
  return std::exchange(warnings_, {});
}

// The emulator gives each launch what it asks for.
DeviceResult VirtualDevice::allow_dynamic_shared(ImageIndex /*image*/,
                                                 const std::string& /*kernel*/,
                                                 std::size_t /*size_bytes*/) {
  return fault();
}

// A real GPU may hold a few less, since a cluster must lie within one group of multiprocessors.
DeviceResult VirtualDevice::count_resident_clusters(const KernelLaunch& launch, int blocks_each,
                                                    int& count) {
  const auto locked = VirtualMemory::lock();
  const dim3 cluster =
      cluster_of(launch, images_.at(launch.image).kernel(launch.kernel).value()).value_or(dim3());
  if (auto error = check_cluster(gpu_, launch, cluster)) return error;
  count = blocks_each * gpu_.multiprocessors / static_cast<int>(as_emulated(cluster).volume());
  return fault();
}

std::optional<std::span<std::byte>> VirtualDevice::variable(ImageIndex image,
                                                            const std::string& name) {
  const auto locked = VirtualMemory::lock();
  const auto bytes = image < images_.size() ? images_[image].variable(name) : std::nullopt;
  if (!bytes) return std::nullopt;
  const std::uintptr_t address = images_[image].address_of_variable(name);
  auto* on_device = reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
  if (variables_.insert(on_device).second) {
    memory().add_variable(address, *bytes, fmt::format("the variable '{}'", demangle(name)));
  }
  return std::span(on_device, bytes->size());
}

DeviceResult VirtualDevice::allocate(void*& address, std::size_t size_bytes) {
  note_work(HostWork{.kind = HostWorkKind::allocation});
  return add_block(address, size_bytes);
}

DeviceResult VirtualDevice::release(void* address) {
  note_work(HostWork{.kind = HostWorkKind::allocation});
  const auto locked = VirtualMemory::lock();
  order().wait_for_all();
  return remove_block(address);
}

DeviceResult VirtualDevice::add_block(void*& address, std::size_t size_bytes) {
  const OffHostClock off_clock;
  const auto locked = VirtualMemory::lock();
  std::shared_ptr<std::byte> block;
  if (std::cmp_less(size_bytes, gpu_.memory_bytes)) {
    block = is_memory_hollow() ? allocate_hollow(size_bytes, c10::kByte, Side::device)
                               : allocate_host_block(size_bytes);
  }
  if (!block) {
    return DeviceError{cudaErrorMemoryAllocation, fmt::format("no room for {} bytes", size_bytes)};
  }
  if (!is_memory_hollow()) std::memset(block.get(), garbage_byte(), size_bytes);
  address = memory().map({block.get(), size_bytes}, "a block from cudaMalloc");
  allocations_[address] = std::move(block);
  return std::nullopt;
}

DeviceResult VirtualDevice::remove_block(void* address) {
  const OffHostClock off_clock;
  const auto locked = VirtualMemory::lock();
  if (allocations_.erase(address) == 0) {
    return DeviceError{
        cudaErrorInvalidValue,
        "the pointer is not a live block from cudaMalloc, but " + memory().describe(address)};
  }
  memory().unmap(address);
  return fault();
}

DeviceResult VirtualDevice::allocate_on(cudaStream_t stream, void*& address,
                                        std::size_t size_bytes) {
  if (auto error = check_stream(stream)) return error;
  return add_block(address, size_bytes);
}

DeviceResult VirtualDevice::release_on(cudaStream_t stream, void* address) {
  if (auto error = check_stream(stream)) return error;
  return remove_block(address);
}

DeviceResult VirtualDevice::pin(void* address, std::size_t size_bytes) {
  if (address == nullptr || size_bytes == 0 || VirtualMemory::is_device_address(address)) {
    return DeviceError{cudaErrorInvalidValue, "only host memory can be pinned"};
  }
  if (!memory().pin({static_cast<std::byte*>(address), size_bytes}, "pinned host memory")) {
    return DeviceError{cudaErrorHostMemoryAlreadyRegistered, "the memory is pinned already"};
  }
  return std::nullopt;
}

DeviceResult VirtualDevice::unpin(void* address) {
  const auto locked = VirtualMemory::lock();
  if (VirtualMemory::is_device_address(address) || !memory().unmap(address)) {
    return DeviceError{cudaErrorHostMemoryNotRegistered, "the memory is not pinned"};
  }
  return std::nullopt;
}

DeviceResult VirtualDevice::create_stream(cudaStream_t& stream, unsigned flags) {
  const auto locked = VirtualMemory::lock();
  stream = streams_.create_stream();
  if (!is_memory_hollow()) order().add_stream(stream, (flags & cudaStreamNonBlocking) == 0);
  return fault();
}

DeviceResult VirtualDevice::destroy_stream(cudaStream_t stream) {
  const auto locked = VirtualMemory::lock();
  return fault() ? fault_ : streams_.destroy(stream);
}

DeviceResult VirtualDevice::check_stream(cudaStream_t stream) {
  const auto locked = VirtualMemory::lock();
  return fault() ? fault_ : streams_.check(stream);
}

DeviceResult VirtualDevice::synchronize_stream(cudaStream_t stream) {
  note_work(HostWork{.kind = HostWorkKind::wait});
  const auto locked = VirtualMemory::lock();
  order().wait_for(stream);
  return check_stream(stream);
}

DeviceResult VirtualDevice::synchronize() {
  const auto locked = VirtualMemory::lock();
  order().wait_for_all();
  return synchronize_stream(nullptr);
}

void VirtualDevice::pass_to_caller(const std::vector<at::Tensor>& outputs) {
  const auto locked = VirtualMemory::lock();
  order().issue_callers_read(outputs);
}

DeviceResult VirtualDevice::create_event(cudaEvent_t& event, unsigned flags) {
  const auto locked = VirtualMemory::lock();
  event = streams_.create_event(flags);
  return fault();
}

DeviceResult VirtualDevice::destroy_event(cudaEvent_t event) {
  const auto locked = VirtualMemory::lock();
  return fault() ? fault_ : streams_.destroy(event);
}

DeviceResult VirtualDevice::record_event(cudaEvent_t event, cudaStream_t stream) {
  const auto locked = VirtualMemory::lock();
  order().record(event, stream);
  return fault() ? fault_ : streams_.record(event, stream);
}

DeviceResult VirtualDevice::make_stream_wait(cudaStream_t stream, cudaEvent_t event) {
  const auto locked = VirtualMemory::lock();
  if (auto error = check_stream(stream)) return error;
  order().make_wait(stream, event);
  return streams_.check(event);
}

DeviceResult VirtualDevice::synchronize_event(cudaEvent_t event) {
  note_work(HostWork{.kind = HostWorkKind::wait});
  const auto locked = VirtualMemory::lock();
  order().wait_for(event);
  return fault() ? fault_ : streams_.check(event);
}

DeviceResult VirtualDevice::time_between(cudaEvent_t start, cudaEvent_t end, float& elapsed_ms) {
  const auto locked = VirtualMemory::lock();
  return fault() ? fault_ : streams_.time_between(start, end, elapsed_ms);
}

std::unique_ptr<SharedBuffer> VirtualDevice::create_shared(std::size_t size_bytes) {
  return create_shared_memory(size_bytes);
}

std::unique_ptr<SharedBuffer> VirtualDevice::open_shared(const SharedHandle& handle) {
  return open_shared_memory(handle);
}

// A shared buffer keeps its address from call to call, as it does on a GPU.
at::Tensor VirtualDevice::view_as_tensor(std::span<std::byte> bytes, const std::string& name) {
  const bool needs_address = !bytes.empty() && !VirtualMemory::is_device_address(bytes.data());
  return at::from_blob(needs_address ? memory().map_once(bytes, name) : bytes.data(),
                       {std::ssize(bytes)}, at::device(at::kCUDA).dtype(at::kByte));
}

}  // namespace warpmark
