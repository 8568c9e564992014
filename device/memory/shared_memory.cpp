#include "device/memory/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/support/errors.h"
#include "device/memory/memory_file.h"
#include "device/memory/virtual_memory.h"

namespace warpmark {
namespace {

class SharedMemory final : public SharedBuffer {
 public:
  // Takes over the descriptor.
  SharedMemory(int descriptor, std::size_t size_bytes)
      : handle_{size_bytes, descriptor},
        address_(mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)) {}
  ~SharedMemory() override {
    if (address_ != MAP_FAILED) {
      VirtualMemory::of_this_process().unmap_within({data(), handle_.size_bytes});
      munmap(address_, handle_.size_bytes);
    }
    close(*handle_.descriptor);
  }
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  static std::unique_ptr<SharedMemory> map(int descriptor, std::size_t size_bytes) {
    if (descriptor < 0) throw_errno("cannot open shared memory");
    auto memory = std::make_unique<SharedMemory>(descriptor, size_bytes);
    if (memory->address_ == MAP_FAILED) throw_errno("cannot map shared memory");
    return memory;
  }

  std::byte* data() const override { return static_cast<std::byte*>(address_); }
  SharedHandle handle() const override { return handle_; }

 private:
  SharedHandle handle_;
  void* address_;
};

}  // namespace

std::unique_ptr<SharedBuffer> create_shared_memory(std::size_t size_bytes) {
  return SharedMemory::map(create_memory_file(size_bytes), size_bytes);
}

std::unique_ptr<SharedBuffer> open_shared_memory(const SharedHandle& handle) {
  return SharedMemory::map(fcntl(handle.descriptor.value(), F_DUPFD_CLOEXEC, 0), handle.size_bytes);
}

}  // namespace warpmark
