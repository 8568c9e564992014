#include "device/memory/host_access.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <utility>

#include "device/memory/virtual_memory.h"

namespace warpmark {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t max_offsets = 16;

struct sigaction earlier_action;
DeviceResult first_access;
thread_local int operator_depth = 0;

// The compiler gives every library that it makes this name.
bool is_in_an_answer(const Dl_info& frame) {
  return std::string_view(frame.dli_fname).ends_with("/host.so");
}

// Takes the innermost of the answer's libraries on the stack.
void add_answers_frames(DeviceError& error, std::uintptr_t faulting_instruction) {
  std::array<void*, 128> stack{};
  const std::size_t depth = backtrace(stack.data(), stack.size());
  for (void* address : std::span(stack).first(depth)) {
    Dl_info frame{};
    if (error.host_code_offsets.size() == max_offsets) break;
    if (dladdr(address, &frame) == 0 || !is_in_an_answer(frame)) continue;
    if (error.host_library.empty()) error.host_library = frame.dli_fname;
    if (error.host_library != frame.dli_fname) continue;
    const auto place = reinterpret_cast<std::uintptr_t>(address);
    // A return address may belong to the next line.
    error.host_code_offsets.push_back(place - reinterpret_cast<std::uintptr_t>(frame.dli_fbase) -
                                      (place == faulting_instruction ? 0 : 1));
  }
}

DeviceError describe_access(const void* address, const mcontext_t& registers) {
  const std::string place = VirtualMemory::of_this_process().describe(address);
  if (operator_depth > 0) {
    return {cudaErrorNotSupported,
            fmt::format("a LibTorch operator reached {} in a way that the virtual device cannot "
                        "follow, such as through a sparse tensor",
                        place),
            true};
  }
  // The second bit of an x86 page fault's error code.
  const bool is_write = (registers.gregs[REG_ERR] & 2) != 0;
  DeviceError error{
      .code = cudaErrorIllegalAddress,
      .message = fmt::format("host code {} {}, which is on the GPU; use a kernel, or copy "
                             "with cudaMemcpy, .cpu() or .item()",
                             is_write ? "wrote" : "read", place)};
  add_answers_frames(error, registers.gregs[REG_RIP]);
  return error;
}

bool map_copy_of_page(std::byte* address) {
  std::byte* page = address - reinterpret_cast<std::uintptr_t>(address) % page_bytes;
  const void* mapped = mmap(page, page_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  // Another thread may have been first.
  if (mapped != page) return mapped == MAP_FAILED && errno == EEXIST;
  for (std::size_t i = 0; i < page_bytes; ++i) {
    const std::byte* original = VirtualMemory::of_this_process().find(page + i, 1);
    if (original == nullptr) break;
    page[i] = *original;
  }
  return true;
}

// The signal is synchronous, and no allocator follows a device address, so this may allocate.
void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  // A signal that a process sent has no address, and would not come again by itself.
  const bool was_sent = info->si_code <= 0;
  if (!was_sent && VirtualMemory::is_device_address(info->si_addr)) {
    const auto locked = VirtualMemory::lock();
    if (!first_access) {
      first_access = describe_access(info->si_addr, static_cast<ucontext_t*>(context)->uc_mcontext);
    }
    if (info->si_code == SEGV_MAPERR && map_copy_of_page(static_cast<std::byte*>(info->si_addr))) {
      return;
    }
  }
  sigaction(signal, &earlier_action, nullptr);
  if (was_sent) raise(signal);
}

}  // namespace

void watch_for_host_access() {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action{};
    action.sa_sigaction = on_segmentation_fault;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, &earlier_action);
  });
}

DeviceResult take_host_access() {
  const auto locked = VirtualMemory::lock();
  return std::exchange(first_access, std::nullopt);
}

InsideOperator::InsideOperator() { ++operator_depth; }
InsideOperator::~InsideOperator() { --operator_depth; }

}  // namespace warpmark
