#pragma once

// One interface to a real GPU (cuda/) and to the virtual one (virtual/). Judges and runners are
// written against it, so nearly all that runs on a card is also tested without one.

#include <driver_types.h>
#include <vector_types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/settings/device_info.h"
#include "core/settings/settings.h"
#include "core/verdict/finding.h"

namespace at {
class Tensor;
}

namespace warpmark {

struct DeviceError {
  cudaError_t code;
  std::string message;
  // A GPU could have done it, so it is not the answer's fault.
  bool is_unsupported = false;
  // A kernel used up its instruction budget.
  bool is_timeout = false;
  // As Verdict::is_excused_fault.
  bool is_excused = false;
  // If the answer's host code is to blame: its call stack, as offsets in its library.
  std::vector<std::uintptr_t> host_code_offsets;
  // The path by which that library was loaded.
  std::string host_library;
};

// Nothing on success.
using DeviceResult = std::optional<DeviceError>;

// For what a GPU could do, and neither device does.
DeviceError lack_of(std::string_view what);

// A device's images are numbered from 0, in the order of their loading. Each has names of its own.
using ImageIndex = std::size_t;

struct KernelLaunch {
  // The mangled name in the device image.
  std::string kernel;
  dim3 grid;
  dim3 block;
  std::size_t dynamic_shared_bytes = 0;
  cudaStream_t stream = nullptr;
  std::vector<std::span<const std::byte>> arguments;
  // Its blocks are all resident at once, and may wait for each other.
  bool is_cooperative = false;
  ImageIndex image = 0;
  // Its lines are in the answer's Python.
  bool is_triton = false;
  // Tells apart kernels of one name that take different paths, as template arguments do.
  std::string specialisation;
  // In blocks, if the launch names it. The kernel may do so itself.
  std::optional<dim3> cluster;
  // Lets a cluster have more blocks than every GPU allows.
  bool allows_large_cluster = false;
  // A dependent launch, which may start before the stream's last kernel has ended.
  bool may_start_early = false;
};

// Of a copy or a fill. A pitch is the distance from one row to the next.
struct Rows {
  std::size_t width_bytes = 0;
  std::size_t count = 1;
  std::size_t to_pitch_bytes = width_bytes;
  std::size_t from_pitch_bytes = width_bytes;
};

// Lets another process on the same device open a SharedBuffer.
struct SharedHandle {
  std::size_t size_bytes = 0;
  // Shared memory has a descriptor, which the buffer owns; CUDA IPC has bytes.
  std::optional<int> descriptor;
  std::vector<std::uint8_t> bytes;
};

// Device memory that holds nothing but what two processes mean to exchange.
class SharedBuffer {
 public:
  virtual ~SharedBuffer() = default;
  virtual std::byte* data() const = 0;
  virtual SharedHandle handle() const = 0;
};

// The one GPU of a process, which LibTorch sees as cuda:0. An answer's mistakes come back as
// values; ours are thrown.
class Device {
 public:
  virtual ~Device() = default;

  virtual const GpuSpec& gpu() const = 0;
  // Empty for the virtual device.
  virtual std::string driver_version() const = 0;

  // A thread that an answer starts has no context until this is called on it.
  virtual void use_on_this_thread() = 0;

  // Adds an image, which stays for the device's life.
  virtual DeviceResult load_kernels(const std::string& cubin, const std::string& ptx) = 0;
  // For this and the next, the caller has checked the kernel's limits.
  virtual DeviceResult launch(const KernelLaunch& launch) = 0;
  virtual DeviceResult allow_dynamic_shared(ImageIndex image, const std::string& kernel,
                                            std::size_t size_bytes) = 0;
  // How many of the launch's clusters the GPU holds at once, given the blocks of one
  // multiprocessor.
  virtual DeviceResult count_resident_clusters(const KernelLaunch& launch, int blocks_each,
                                               int& count) = 0;
  virtual std::optional<std::span<std::byte>> variable(ImageIndex image,
                                                       const std::string& name) = 0;

  virtual DeviceResult allocate(void*& address, std::size_t size_bytes) = 0;
  virtual DeviceResult release(void* address) = 0;
  // The same in a stream's order, without waiting for the device.
  virtual DeviceResult allocate_on(cudaStream_t stream, void*& address, std::size_t size_bytes) = 0;
  virtual DeviceResult release_on(cudaStream_t stream, void* address) = 0;
  // Lets kernels use host memory, at the address that it has.
  virtual DeviceResult pin(void* address, std::size_t size_bytes) = 0;
  virtual DeviceResult unpin(void* address) = 0;
  virtual DeviceResult copy_rows(void* to, const void* from, Rows rows, cudaStream_t stream) = 0;
  virtual DeviceResult fill_rows(void* address, std::uint8_t value, Rows rows,
                                 cudaStream_t stream) = 0;
  DeviceResult copy(void* to, const void* from, std::size_t size_bytes, cudaStream_t stream) {
    return copy_rows(to, from, {size_bytes}, stream);
  }
  DeviceResult fill(void* address, std::uint8_t value, std::size_t size_bytes,
                    cudaStream_t stream) {
    return fill_rows(address, value, {size_bytes}, stream);
  }

  virtual DeviceResult create_stream(cudaStream_t& stream, unsigned flags) = 0;
  virtual DeviceResult destroy_stream(cudaStream_t stream) = 0;
  virtual DeviceResult synchronize_stream(cudaStream_t stream) = 0;
  // Waits for every stream. A kernel's fault shows here, and from then on.
  virtual DeviceResult synchronize() = 0;
  // A call's outputs, which its caller would now read on the default stream. Only the virtual
  // device can tell whether that races with work that the call left on another.
  virtual void pass_to_caller(const std::vector<at::Tensor>& /*outputs*/) {}
  // What the sanitizer found that is no fault. Each is given once.
  virtual std::vector<Finding> take_warnings() = 0;

  virtual DeviceResult create_event(cudaEvent_t& event, unsigned flags) = 0;
  virtual DeviceResult destroy_event(cudaEvent_t event) = 0;
  virtual DeviceResult record_event(cudaEvent_t event, cudaStream_t stream) = 0;
  virtual DeviceResult make_stream_wait(cudaStream_t stream, cudaEvent_t event) = 0;
  virtual DeviceResult synchronize_event(cudaEvent_t event) = 0;
  virtual DeviceResult time_between(cudaEvent_t start, cudaEvent_t end, float& elapsed_ms) = 0;

  virtual std::unique_ptr<SharedBuffer> create_shared(std::size_t size_bytes) = 0;
  virtual std::unique_ptr<SharedBuffer> open_shared(const SharedHandle& handle) = 0;
  // Device memory as a uint8 tensor that does not own it. `name` is for error messages.
  virtual at::Tensor view_as_tensor(std::span<std::byte> memory, const std::string& name) = 0;
  // Returns what LibTorch has cached to the GPU, for the other process to use.
  virtual void release_cached_memory() = 0;
  // Leaves NaN in shared memory for the stream's next kernel. The first call must not race another.
  // The virtual device has no need of it, since it follows which bytes have been written.
  virtual DeviceResult poison_shared_memory(cudaStream_t /*stream*/) { return std::nullopt; }
  // Whether LibTorch has ever found no room here. Some of its operators go on in a slower way
  // then, and remember that way. Ask only once a tensor has been made.
  virtual bool has_run_out_of_memory() const { return false; }
  // What no process holds now. The virtual device has no memory of its own, and gives 0.
  virtual std::size_t free_memory_bytes() const { return 0; }
  // Gives up the part of L2 that was set aside for persisting lines, which survive a flush.
  virtual void reset_persisting_cache() = 0;
};

// Fills new memory. It is NaN in every floating type, so no verdict depends on what was there.
constexpr std::uint8_t poison_byte = 0xFF;
// A huge number and a huge negative one, as floats of any width and as integers. fmaxf and
// comparisons pass over a NaN, but not over both of these.
constexpr std::array<std::uint8_t, 2> huge_bytes{0x77, 0xF7};

// What this process fills new memory with. It starts as `poison_byte`.
std::atomic<std::uint8_t>& garbage_byte();

// While `is_on`, the virtual device makes conversions to half precision coarser than a GPU does.
struct CoarseHalves {
  std::atomic<bool> is_on = false;
  std::atomic<bool> was_used = false;
};
CoarseHalves& coarse_halves();

// Throws std::runtime_error if there is an error. For our own calls, which must not fail.
void require_success(const DeviceResult& result);

// Tells LibTorch where the protocol and precision allow it. Opening a device does this too.
void allow_tf32_as(const Settings& settings);

// Opens settings.device, once for the life of the process, which can no longer fork safely.
// Throws UsageError if there is no such device.
std::unique_ptr<Device> open_device(const Settings& settings);

// Starts the driver for settings.device but makes no context, and gives the card's UUID, or nothing
// for the virtual device. It may come before open_device, and throws as that does.
std::string reach_device(const Settings& settings);

}  // namespace warpmark
