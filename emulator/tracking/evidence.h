#pragma once

// What one run of a launch has noticed, before it is known which of it matters.

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "emulator/emulator.h"
#include "emulator/ptx/types.h"

namespace warpmark::emulator {

struct AccessSite {
  HazardKind kind;
  U32 source_line;
  // Honest code does this too, so it is a finding only if the result depends on it.
  bool is_only_suspected = false;

  auto operator<=>(const AccessSite&) const = default;
};

enum class Weight : U8 {
  harmless,
  // Racing writes of different values, which matter only once they are read.
  disputed,
  // A read could have given another value, which the kernel may or may not use.
  doubtful,
  changes_result,
};

struct Observation {
  Weight weight = Weight::harmless;
  U64 block = 0;
  std::string message;
};

// A write that raced with an earlier read, and so could have come first.
struct Overtaking {
  // The warp that wrote. Its own reads are in no doubt, unless they are asynchronous.
  U32 party;
  U32 value;
};

struct Evidence {
  // The first of the greatest weight at each site.
  std::map<AccessSite, Observation> observations;
  // Those with a doubtful read, even where something weightier has been seen too.
  std::set<AccessSite> doubted;
  // By a hash of the read.
  std::unordered_map<U64, Overtaking> overtakings;
  // What global memory would hold if racing writes had come in another order.
  std::map<AccessSite, Variant> disputes;
  // Whether the other value of some doubtful read is that of uninitialised memory.
  bool may_read_garbage = false;
  // Whether some read of shared memory got a value from a racing write further on in the program,
  // and whether some other race there left a read in doubt.
  bool has_early_write = false;
  bool has_other_shared_race = false;

  // `describe` gives the message, and is called only if that is kept.
  template <class Describe>
  void observe(AccessSite site, Weight weight, U64 block, Describe describe) {
    if (weight == Weight::doubtful) doubted.insert(site);
    const auto [entry, is_new] = observations.try_emplace(site);
    Observation& kept = entry->second;
    if (is_new || weight > kept.weight || (weight == kept.weight && block < kept.block)) {
      kept = {weight, block, describe()};
    }
  }
};

// A further run, in which the doubtful reads at some sites give the other value.
struct Replay {
  const Evidence& first_run;
  std::set<AccessSite> sites;
  // What uninitialised memory holds.
  std::byte garbage;
  // Otherwise only the reads that came after a racing write change.
  bool gives_later_values = true;

  U32 garbage_word() const { return std::to_integer<U32>(garbage) * 0x0101'0101; }
};

}  // namespace warpmark::emulator
