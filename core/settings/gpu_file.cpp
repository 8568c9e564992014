#include "core/settings/gpu_file.h"

#include <fmt/format.h>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "core/support/json.h"

namespace warpmark {

GpuSpec read_gpu_file(const std::filesystem::path& path) {
  const auto fault = [&](std::string_view why) {
    return UsageError(fmt::format("{} does not describe a GPU: {}", path.string(), why));
  };
  try {
    const Json given = Json::parse(read_file(path));
    const Json fields = GpuSpec();
    for (const auto& [field, blank] : fields.items()) {
      if (field == "uuid") continue;
      if (!given.contains(field)) throw fault(fmt::format("it lacks '{}'", field));
      if (blank.is_string()) continue;
      // Before Ampere, the driver reserves nothing.
      const bool may_be_zero = field == "reserved_shared_bytes_per_block" && given[field] == 0;
      if (!given[field].is_number() || (given[field] <= 0 && !may_be_zero)) {
        throw fault(fmt::format("'{}' must be a positive number", field));
      }
    }
    return given;
  } catch (const Json::exception& error) {
    throw fault(error.what());
  }
}

}  // namespace warpmark
