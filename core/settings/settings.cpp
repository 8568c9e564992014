#include "core/settings/settings.h"

#include "core/support/json.h"
#include "core/support/text.h"

namespace warpmark {

std::optional<int> cuda_index(const std::string& device) {
  if (device == "virtual") return std::nullopt;
  constexpr std::string_view prefix = "cuda:";
  if (device.starts_with(prefix)) {
    const auto index = parse_integer(device.substr(prefix.size()));
    if (index && *index >= 0 && *index < 128) return static_cast<int>(*index);
  }
  throw UsageError("unknown device '" + device + "'; choose from auto, virtual, cuda:N");
}

WARPMARK_DEFINE_JSON(Settings, device, gpu, size, dims, protocol, precision, seed, timeout_s,
                     with_profile, baseline)

}  // namespace warpmark
