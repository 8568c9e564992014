#include "harness/arguments/device_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/settings/device_info.h"
#include "core/support/errors.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr int max_devices = 128;

int count_visible_cards() {
  if (const char* listed = std::getenv("CUDA_VISIBLE_DEVICES")) {
    return static_cast<int>(split(listed, ',').size());
  }
  // A container has a node for each card that it was given, not always from 0 up.
  int count = 0;
  for (int minor = 0; minor < max_devices; ++minor) {
    std::error_code ignored;
    if (std::filesystem::exists(fmt::format("/dev/nvidia{}", minor), ignored)) ++count;
  }
  return count;
}

}  // namespace

std::vector<std::string> parse_device_list(const std::string& text) {
  if (text == "virtual") return {text};
  const auto unknown = [&] {
    return UsageError(fmt::format(
        "unknown device '{}'; choose from auto, all, virtual, cuda:N, or a list of one kind such "
        "as cuda:0-3,6 or virtual:0-1",
        text));
  };
  const std::string prefix = text.substr(0, text.find(':') + 1);
  if (prefix != "cuda:" && prefix != "virtual:") throw unknown();
  std::vector<std::string> names;
  for (const std::string& untrimmed : split(text, ',')) {
    std::string_view part = trim(untrimmed);
    if (part.starts_with(prefix)) part.remove_prefix(prefix.size());
    const std::size_t dash = part.find('-');
    const auto first = parse_integer(part.substr(0, dash));
    const auto last = dash == part.npos ? first : parse_integer(part.substr(dash + 1));
    if (!first || !last || *last < *first || *last >= max_devices) throw unknown();
    for (auto index = *first; index <= *last; ++index) {
      const std::string name = prefix + std::to_string(index);
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

std::vector<std::string> visible_cards() {
  // WSL has no nodes.
  const int count = std::clamp(count_visible_cards(), 1, max_devices);
  return parse_device_list(fmt::format("cuda:0-{}", count - 1));
}

bool means_real_cards(const std::string& device_option) {
  if (device_option == "auto" || device_option == "all") return has_nvidia_driver();
  return device_option.starts_with("cuda:");
}

std::string worker_device(const std::string& name) {
  return name.starts_with("virtual:") ? "virtual" : name;
}

}  // namespace warpmark
