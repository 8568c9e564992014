#include "harness/judging/devices.h"

#include <fmt/ranges.h>

#include <atomic>
#include <exception>
#include <map>

#include "harness/arguments/device_list.h"
#include "harness/support/parallel.h"
#include "harness/support/warning.h"

namespace warpmark {
namespace {

// Throws the first failure if none works.
std::vector<DeviceInfo> probe_devices(const std::vector<std::string>& names, Wanted wanted,
                                      const Settings& settings, const Worker& worker) {
  std::vector<std::optional<DeviceInfo>> found(names.size());
  std::vector<std::exception_ptr> failures(names.size());
  std::atomic<bool> has_enough = false;
  for_each_in_parallel(
      names.size(), wanted == Wanted::one ? 1 : usable_cores(), [&](std::size_t i) {
        if (has_enough) return;
        try {
          DeviceInfo info = worker.inspect_device(settings_on({names[i]}, settings));
          info.device = names[i];
          found[i] = std::move(info);
          has_enough = wanted == Wanted::one;
        } catch (const std::exception&) {
          failures[i] = std::current_exception();
        }
      });
  std::vector<DeviceInfo> devices;
  for (auto& device : found) {
    if (device) devices.push_back(std::move(*device));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    try {
      if (failures[i]) std::rethrow_exception(failures[i]);
    } catch (const std::exception& error) {
      if (devices.empty()) throw;
      warn(fmt::format("going on without {}: {}", names[i], error.what()));
    }
  }
  if (wanted == Wanted::one && names.size() > 1) {
    warn("this command uses one device: " + devices.front().device);
  }
  return devices;
}

ResolvedDevices resolve(const SharedOptions& options, const Worker& worker, Purpose purpose,
                        Wanted wanted) {
  const auto probe = [&](const std::vector<std::string>& names) {
    const bool is_real = means_real_cards(names.front());
    if (is_real && options.gpu) {
      throw UsageError("--gpu says what the virtual device stands for; leave it out with " +
                       options.device);
    }
    const Settings settings = settings_of(options, is_real, purpose);
    const std::vector<DeviceInfo> devices = probe_devices(names, wanted, settings, worker);
    check_same_kind(devices);
    Conditions conditions{settings_on(devices.front(), settings), devices.front()};
    conditions.settings.gpu = conditions.device.gpu.name;
    conditions.device.device = conditions.settings.device;
    return ResolvedDevices{conditions, devices};
  };
  if (options.device != "auto" && options.device != "all") {
    return probe(parse_device_list(options.device));
  }
  if (has_nvidia_driver() && !options.gpu) {
    if (options.device == "all") return probe(visible_cards());
    try {
      return probe({"cuda:0"});
    } catch (const UsageError& error) {
      warn(fmt::format("{}; using the virtual device", error.what()));
    }
  } else if (options.device == "all" && !options.gpu) {
    warn("there is no NVIDIA driver; using the virtual device");
  }
  return probe({"virtual"});
}

}  // namespace

ResolvedDevices resolve_devices(const SharedOptions& options, const Worker& worker, Wanted wanted) {
  return resolve(options, worker, Purpose::judging, wanted);
}

Conditions resolve_conditions(const SharedOptions& options, const Worker& worker, Purpose purpose) {
  return resolve(options, worker, purpose, Wanted::one).conditions;
}

void check_same_kind(const std::vector<DeviceInfo>& devices) {
  std::map<std::string, std::vector<std::string>> names_by_kind;
  for (const DeviceInfo& device : devices) names_by_kind[device.gpu.name].push_back(device.device);
  if (names_by_kind.size() < 2) return;
  std::vector<std::string> choices;
  choices.reserve(names_by_kind.size());
  for (const auto& [kind, names] : names_by_kind) {
    choices.push_back(fmt::format("--device {} ({})", fmt::join(names, ","), kind));
  }
  throw UsageError(fmt::format("times from different kinds of card cannot be compared; choose {}",
                               fmt::join(choices, " or ")));
}

int jobs_at_once(std::optional<int> wanted, const DeviceInfo& device) {
  if (device.device == "virtual") return wanted.value_or(usable_cores());
  if (wanted.value_or(1) != 1 && means_real_cards(device.device)) {
    throw UsageError(
        "--jobs counts for each device and must be 1 on a GPU, where answers would slow each "
        "other down; --device all uses every card");
  }
  return wanted.value_or(1);
}

}  // namespace warpmark
