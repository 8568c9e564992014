#include "device/memory/memory_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/support/errors.h"

namespace warpmark {
namespace {

std::function<int(std::size_t)> other_source;

}  // namespace

int create_memory_file(std::size_t size_bytes) {
  if (other_source) return other_source(size_bytes);
  const int descriptor = memfd_create("tensors", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (descriptor < 0) throw_errno("cannot open shared memory");
  // Sealed, or the other process could shrink it and have this one die reading.
  if (ftruncate(descriptor, static_cast<off_t>(size_bytes)) != 0 ||
      fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    close(descriptor);
    throw_errno("cannot size shared memory");
  }
  return descriptor;
}

void take_memory_files_from(std::function<int(std::size_t)> source) {
  other_source = std::move(source);
}

}  // namespace warpmark
