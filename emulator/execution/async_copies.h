#pragma once

// Keeps track of the cp.async copies that each thread has not waited for.

#include "emulator/memory/reach.h"

namespace warpmark::emulator {

class Warp;

void queue_copy(Warp& warp, const Reach& reach);
void commit_copies(Warp& warp, LaneMask mask);
// Of the committed groups, all but the latest `groups_left`.
void finish_copies(Warp& warp, LaneMask mask, U32 groups_left);
// Committed or not.
void finish_all_copies(Warp& warp, LaneMask mask);

}  // namespace warpmark::emulator
