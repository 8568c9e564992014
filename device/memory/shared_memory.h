#pragma once

// The virtual device's SharedBuffer. Its data() is a host address.

#include "device/device.h"

namespace warpmark {

std::unique_ptr<SharedBuffer> create_shared_memory(std::size_t size_bytes);
std::unique_ptr<SharedBuffer> open_shared_memory(const SharedHandle& handle);

}  // namespace warpmark
