#pragma once

// What else global memory could hold after a launch, and what a later launch makes of that.

#include "emulator/tracking/journal.h"

namespace warpmark::emulator {

// Where two runs part. Memory must be as it was before both.
std::vector<OtherByte> differences(const AddressMap& memory, const Journal::Changes& actual,
                                   const Journal::Changes& other);

// The launch for a run on other values. If they make it run far longer, they have changed what it
// does.
Launch with_replay_budget(Launch launch, const Counters& first_run);

// See Module::follow.
void follow_variants(const Program& program, const Launch& launch, const AddressMap& memory,
                     std::span<Variant* const> variants);

}  // namespace warpmark::emulator
