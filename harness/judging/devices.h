#pragma once

// From --device to the devices that work, by asking a worker.

#include <optional>
#include <vector>

#include "harness/arguments/options.h"
#include "harness/judging/worker.h"

namespace warpmark {

struct ResolvedDevices {
  // With the first of the devices.
  Conditions conditions;
  // Those of --device that work, all of one kind.
  std::vector<DeviceInfo> devices;
};

// Of a list of devices: the first that works, or all that do.
enum class Wanted { one, all };

// Warns of each device of a list that does not work. Throws UsageError for a bad value, for cards
// of different kinds, and if none of the devices that were named works.
ResolvedDevices resolve_devices(const SharedOptions& options, const Worker& worker,
                                Wanted wanted = Wanted::all);

// The same for a command that uses one device. Of a list it takes the first that works, and says
// so.
Conditions resolve_conditions(const SharedOptions& options, const Worker& worker,
                              Purpose purpose = Purpose::judging);

// Throws UsageError unless their times can be compared.
void check_same_kind(const std::vector<DeviceInfo>& devices);

// How many jobs may use the device at once. Throws UsageError for more than one on a GPU.
int jobs_at_once(std::optional<int> wanted, const DeviceInfo& device);

}  // namespace warpmark
