#include "core/verdict/kernel_resources.h"

#include "core/support/json.h"

namespace warpmark {

WARPMARK_DEFINE_JSON(KernelResources, registers_per_thread, barriers, static_shared_bytes,
                     stack_bytes, spill_store_bytes, spill_load_bytes, max_threads_per_block)

}  // namespace warpmark
