#include "emulator/execution/history.h"

#include <fmt/format.h>

#include <cstring>

#include "emulator/execution/async_copies.h"
#include "emulator/execution/cluster.h"
#include "emulator/execution/host_thread.h"
#include "emulator/execution/shared_memory.h"
#include "emulator/program/places.h"

namespace warpmark::emulator {
namespace {

// Past these, further granules and reads go unchecked.
constexpr U64 max_history_bytes = U64{1} << 30;
constexpr std::size_t max_overtaken_reads = 1 << 20;

Strength strength_of(const Access& access) {
  if (access.kind == AccessKind::atomic) {
    return access.instruction.is_sum ? Strength::strong : Strength::converging;
  }
  return access.instruction.is_strong ? Strength::strong : Strength::plain;
}

// Of the two latest writes, the one that the rival is not.
const Visit& winner_of(const GranuleHistory& granule) {
  const Visit& write = granule.write;
  const bool write_is_rival =
      write.block == granule.rival.block && write.thread == granule.rival.thread && granule.update;
  return write && !write_is_rival ? write : granule.update;
}

std::string at_line(const Launch& launch, U32 source_line) {
  return source_line == 0 ? "" : " at " + source_position(launch, source_line);
}

std::string race_message(const Launch& launch, const Region& region, U64 offset, const Visit& visit,
                         std::string_view verb, const Visit& write, bool lacks_only_fence = false) {
  const bool is_in_block = visit.block == write.block;
  const char* missing = is_in_block                     ? "barrier"
                        : region.space == Space::shared ? "cluster barrier"
                        : lacks_only_fence              ? "__threadfence"
                                                        : "synchronisation";
  return message_at(
      launch, visit.source_line,
      fmt::format("race between {}: {} {} {} byte {} of {}, which {}{} writes{} with no {} between",
                  is_in_block ? "warps" : "blocks", block_name(launch, visit.block),
                  thread_name(launch, visit.thread), verb, offset - region.first_offset,
                  region.name, is_in_block ? "" : block_name(launch, write.block) + " ",
                  thread_name(launch, write.thread), at_line(launch, write.source_line), missing));
}

}  // namespace

HistoryCheck::HistoryCheck(Warp& warp, const Access& access, const Region& region,
                           BlockContext& owner)
    : warp_(warp),
      host_thread_(warp.block.host_thread),
      access_(access),
      region_(region),
      owner_(owner),
      is_shared_(region.space == Space::shared),
      race_(is_shared_ ? HazardKind::shared_race : HazardKind::global_race),
      granule_shift_(is_shared_ ? host_thread_.plan.shared_granule_shift
                                : host_thread_.plan.global_granule_shift),
      history_(is_shared_ ? owner.shared.history : host_thread_.regions[region.index].history),
      visit_{.time = is_shared_ ? owner.cluster.ordering.now() : host_thread_.grid_ordering.now(),
             .block = static_cast<U32>(warp.block.number),
             .is_async = access.completion != nullptr ? 1U : 0U,
             .strength = static_cast<U32>(strength_of(access))} {}

// Calls `check(granule, byte)` with the position of each granule within the access.
template <class Check>
void HistoryCheck::for_each_granule(int lane, U64 offset, Check check) {
  visit_.source_line = warp_.source_line(access_.instruction, lane);
  visit_.thread = warp_.index() * warp_size + lane;
  if (is_shared_ && host_thread_.program.uses_async_proxy) {
    async_ =
        find_async_hazard(warp_, access_, owner_, static_cast<U32>(offset), visit_.source_line);
  }
  if (&owner_ != &warp_.block) {
    finds_owner_gone_ =
        note_remote_use(warp_, owner_, {visit_, &region_, access_.kind == AccessKind::read});
  }
  for (U32 byte = 0; byte < access_.size_bytes; byte += U32{1} << granule_shift_) {
    offset_ = offset + byte;
    const U64 index = offset_ >> granule_shift_;
    if (history_.size_bytes() < max_history_bytes || history_.has_room_for(index)) {
      check(history_[index], byte);
    }
  }
}

U32 HistoryCheck::load(const std::byte* bytes) const {
  U32 value = 0;
  if (granule_shift_ == 2) {
    std::memcpy(&value, bytes, sizeof(value));
  } else {
    std::memcpy(&value, bytes, std::size_t{1} << granule_shift_);
  }
  return value;
}

void HistoryCheck::store(std::byte* bytes, U32 value) const {
  std::memcpy(bytes, &value, std::size_t{1} << granule_shift_);
}

U64 HistoryCheck::party_of(const Visit& visit) const {
  return U64{visit.block} * warp_size + visit.thread / warp_size;
}

GridOrdering::Precedence HistoryCheck::order_of(const Visit& earlier) const {
  const U32 earlier_warp = earlier.thread / warp_size;
  if (!is_shared_) {
    return host_thread_.grid_ordering.order_of({earlier.block, earlier_warp}, earlier.time,
                                               {visit_.block, warp_.index()});
  }
  const Cluster& cluster = owner_.cluster;
  const BlockContext* block =
      earlier.block == visit_.block
          ? &warp_.block
          : *std::ranges::find_if(cluster.blocks, [&](const BlockContext* each) {
              return static_cast<U32>(each->number) == earlier.block;
            });
  return cluster.ordering.precedes(block->warps[earlier_warp]->index_in_cluster(), earlier.time,
                                   warp_.index_in_cluster())
             ? GridOrdering::Precedence::sure
             : GridOrdering::Precedence::none;
}

bool HistoryCheck::is_over(const Visit& earlier) const {
  return order_of(earlier) == GridOrdering::Precedence::sure;
}

bool HistoryCheck::races_with(const Visit& earlier, bool is_read) const {
  if (!earlier || !(earlier.is(Strength::plain) || visit_.is(Strength::plain))) return false;
  if (is_read && earlier.is_async != 0) return has_async_hazard(HazardKind::shared_race);
  return is_read ? order_of(earlier) == GridOrdering::Precedence::none : !is_over(earlier);
}

bool HistoryCheck::uses_result() const {
  return access_.kind == AccessKind::atomic && access_.instruction.flow == Flow::poll;
}

// A ticket, a flag that follows a fence, or a status that is set again and again.
bool HistoryCheck::is_signal(const Visit& last_update) const {
  if (is_shared_ || uses_result() || access_.instruction.is_release) return true;
  const bool is_own = last_update.block == visit_.block && last_update.thread == visit_.thread;
  return host_thread_.grid_ordering.is_about_to_publish(visit_.block) ||
         (last_update && !access_.instruction.is_sum &&
          (is_own || access_.kind != AccessKind::atomic));
}

// Strong accesses do not race, but without a fence and a signal another block may see data late.
// Only its first read ever does so here. A loop that waits for a value gets it in the end, and code
// that watches one change is ready for an old one.
bool HistoryCheck::may_miss_update(const GranuleHistory& granule) const {
  const Visit& update = granule.update;
  return !visit_.is(Strength::plain) && update && update.is_signal == 0 &&
         update.block != visit_.block && !granule.reads[0] && !granule.rival && !is_over(update);
}

U32 HistoryCheck::doubt_update(const GranuleHistory& granule, U32 value) {
  if (granule.previous_value == value) return value;
  return doubt({race_, visit_.source_line, /*is_only_suspected=*/true}, value,
               granule.previous_value,
               [&] { return describe_race(visit_, "reads", granule.update); });
}

U64 HistoryCheck::key_of(const Visit& read) const {
  U64 key = 0;
  for (const U64 part : {U64{region_.index}, U64{owner_.rank}, offset_, U64{read.block},
                         U64{read.time}, static_cast<U64>(read.source_line)}) {
    key = (key ^ part) * 0x9E37'79B9'7F4A'7C15;
    key ^= key >> 29;
  }
  return key;
}

template <class Describe>
U32 HistoryCheck::doubt(AccessSite site, U32 value, std::optional<U32> other_value,
                        Describe describe) {
  return host_thread_.doubts(site, visit_.block, other_value.has_value(), describe)
             ? other_value.value_or(host_thread_.replay->garbage_word())
             : value;
}

std::string HistoryCheck::describe_race(const Visit& visit, std::string_view verb,
                                        const Visit& write) const {
  return race_message(host_thread_.launch, region_, offset_, visit, verb, write,
                      order_of(write) == GridOrdering::Precedence::unfenced);
}

std::string HistoryCheck::describe_overwriting(const Visit& read) const {
  const Launch& launch = host_thread_.launch;
  return message_at(
      launch, read.source_line,
      fmt::format(
          "race with an asynchronous read: wgmma or a bulk store of {} may still be reading "
          "byte {} of {} when {} {} writes it{}, with no wait_group and barrier between",
          block_name(launch, read.block), offset_ - region_.first_offset, region_.name,
          block_name(launch, visit_.block), thread_name(launch, visit_.thread),
          at_line(launch, visit_.source_line)));
}

std::string HistoryCheck::describe_read(std::string_view what, std::string_view detail) const {
  return message_at(host_thread_.launch, visit_.source_line,
                    fmt::format("{}: {} {} reads byte {} of {}, {}", what,
                                block_name(host_thread_.launch, visit_.block),
                                thread_name(host_thread_.launch, visit_.thread),
                                offset_ - region_.first_offset, region_.name, detail));
}

U32 HistoryCheck::check_read(GranuleHistory& granule, U32 value) {
  const U32 line = visit_.source_line;
  if (is_shared_ && !granule.is_initialised) {
    return doubt({HazardKind::uninitialised_read, line}, value, std::nullopt, [&] {
      return describe_read("uninitialised shared memory", "which no thread has written");
    });
  }
  const std::optional<U32> previous =
      !is_shared_ || granule.was_initialised ? std::optional(granule.previous_value) : std::nullopt;
  if (granule.is_being_copied) {
    return doubt({HazardKind::unfinished_copy, line}, value, previous, [&] {
      return describe_read("unfinished copy", "before the cp.async that fills it is waited for");
    });
  }
  if (has_async_hazard(HazardKind::unfinished_copy)) {
    return doubt({async_->kind, line}, value, previous, [&] {
      return describe_read("unfinished copy",
                           fmt::format("before the mbarrier of the bulk copy{} is waited for",
                                       at_line(host_thread_.launch, async_->source_line)));
    });
  }
  if (has_async_hazard(HazardKind::unfenced_write) && !races_with(granule.write)) {
    return doubt({async_->kind, line}, value, previous, [&] {
      return describe_read(
          "missing proxy fence",
          fmt::format("through wgmma or a bulk copy, with no fence.proxy.async after the write{}",
                      at_line(host_thread_.launch, async_->source_line)));
    });
  }
  if (granule.rival && granule.rival_value != value) {
    const Visit& winner = winner_of(granule);
    return doubt({race_, winner.source_line}, value, granule.rival_value,
                 [&] { return describe_race(winner, "writes", granule.rival); });
  }
  const bool misses_write = races_with(granule.write);
  if (!misses_write && (granule.update.is(Strength::converging) || !races_with(granule.update))) {
    return value;
  }
  const auto describe = [&] {
    return describe_race(visit_, "reads", misses_write ? granule.write : granule.update);
  };
  const bool rival_gave_value = granule.rival && is_over(granule.rival);
  if (!rival_gave_value && previous != value) {
    if (is_shared_) {
      const bool is_early = granule.write_rank > access_.instruction.rank;
      (is_early ? host_thread_.evidence.has_early_write
                : host_thread_.evidence.has_other_shared_race) = true;
    }
    return doubt({race_, line}, value, previous, describe);
  }
  host_thread_.evidence.observe({race_, line}, Weight::harmless, visit_.block, describe);
  return value;
}

U32 HistoryCheck::read_granule(GranuleHistory& granule, U32 value) {
  const Visit& latest = granule.reads[0];
  const bool may_be_stale = may_miss_update(granule);
  if (party_of(latest) != party_of(visit_) || latest.is_async != visit_.is_async)
    granule.reads[1] = latest;
  granule.reads[0] = visit_;
  if (const Replay* replay = host_thread_.replay) {
    if (finds_owner_gone_) return replay->garbage_word();
    const auto& overtaking = replay->first_run.overtakings;
    const auto later = overtaking.find(key_of(visit_));
    if (later != overtaking.end() && replay->gives_later_values &&
        (later->second.party != static_cast<U32>(party_of(visit_)) || visit_.is_async != 0) &&
        replay->sites.contains({race_, visit_.source_line})) {
      return later->second.value;
    }
  }
  const U32 seen = check_read(granule, value);
  return may_be_stale && seen == value ? doubt_update(granule, value) : seen;
}

void HistoryCheck::read(int lane, U64 offset, std::byte* value) {
  for_each_granule(lane, offset, [&](GranuleHistory& granule, U32 byte) {
    const U32 found = load(value + byte);
    const U32 seen = read_granule(granule, granule.has_late_value ? granule.rival_value : found);
    if (seen != found) store(value + byte, seen);
  });
}

void HistoryCheck::check_earlier_reads(GranuleHistory& granule, U32 old_value, U32 new_value) {
  if (host_thread_.replay != nullptr || visit_.is(Strength::converging)) return;
  Evidence& evidence = host_thread_.evidence;
  for (const Visit& read : granule.reads) {
    if (!races_with(read, /*is_read=*/true)) continue;
    const bool differs = old_value != new_value;
    evidence.observe({race_, read.source_line}, differs ? Weight::doubtful : Weight::harmless,
                     read.block, [&] {
                       return read.is_async != 0 ? describe_overwriting(read)
                                                 : describe_race(read, "reads", visit_);
                     });
    if (differs && evidence.overtakings.size() < max_overtaken_reads) {
      evidence.overtakings.try_emplace(key_of(read),
                                       Overtaking{static_cast<U32>(party_of(visit_)), new_value});
    }
  }
}

void HistoryCheck::write_granule(GranuleHistory& granule, U32 old_value, U32 new_value) {
  check_earlier_reads(granule, old_value, new_value);
  // An atomic builds on what it finds, so it settles no dispute about that.
  const bool builds_on_dispute =
      access_.kind == AccessKind::atomic && granule.rival_value != old_value;
  if (granule.rival && !builds_on_dispute && is_over(granule.rival)) {
    granule.rival = {};
  }
  const bool changes = old_value != new_value || (is_shared_ && !granule.is_initialised);
  bool is_racing = false;
  for (const Visit& earlier : {granule.write, granule.update}) {
    if (!races_with(earlier)) continue;
    is_racing = true;
    host_thread_.evidence.observe({race_, visit_.source_line},
                                  changes ? Weight::disputed : Weight::harmless, visit_.block,
                                  [&] { return describe_race(visit_, "writes", earlier); });
    if (granule.rival && (!changes || access_.kind == AccessKind::atomic)) continue;
    granule.rival = earlier;
    granule.rival_value = old_value;
  }
  Visit& latest = visit_.is(Strength::plain) ? granule.write : granule.update;
  // Writing a value again leaves a racing reader the same two values to choose from.
  if (changes || !latest || (!is_racing && latest.time != visit_.time)) {
    granule.previous_value = old_value;
    granule.was_initialised = granule.is_initialised;
  }
  visit_.is_signal = !visit_.is(Strength::plain) && is_signal(latest) ? 1 : 0;
  // A sum may still lack another block's term, whatever is added to it.
  const bool adds_to_late_term =
      access_.kind == AccessKind::atomic && visit_.is_signal == 0 && latest &&
      latest.is_signal == 0 && latest.block != visit_.block &&
      !host_thread_.grid_ordering.has_published(latest.block, latest.time) && !is_over(latest);
  if (!adds_to_late_term) latest = visit_;
  granule.write_rank = access_.instruction.rank;
  granule.is_initialised = true;
  granule.is_being_copied = access_.kind == AccessKind::copy;
}

void HistoryCheck::write(int lane, U64 offset, const std::byte* memory, const std::byte* value) {
  for_each_granule(lane, offset, [&](GranuleHistory& granule, U32 byte) {
    granule.has_late_value = false;
    write_granule(granule, load(memory + byte), load(value + byte));
  });
}

void HistoryCheck::update(int lane, U64 offset, std::byte* memory) {
  for_each_granule(lane, offset, [&](GranuleHistory& granule, U32 byte) {
    U32 value = load(memory + byte);
    if (is_shared_ && (!granule.is_initialised || granule.is_being_copied)) {
      value = check_read(granule, value);
      store(memory + byte, value);
    }
    if (std::exchange(granule.has_late_value, false)) {
      value = granule.rival_value;
      store(memory + byte, value);
    } else if (uses_result() && may_miss_update(granule)) {
      granule.rival_value = std::exchange(value, doubt_update(granule, value));
      granule.has_late_value = value != granule.rival_value;
      store(memory + byte, value);
    }
    // The new value is not known yet. Any that differs from the old one stands for it.
    write_granule(granule, value, ~value);
  });
}

void finish_copy_in_history(Warp& warp, U32 offset, U32 size_bytes) {
  SharedMemory& shared = warp.block.shared;
  const int shift = warp.block.host_thread.plan.shared_granule_shift;
  for (U32 index = offset >> shift; index < (offset + size_bytes) >> shift; ++index) {
    GranuleHistory& granule = shared.history[index];
    if (std::exchange(granule.is_being_copied, false))
      granule.write.time = warp.block.cluster.ordering.now();
  }
}

void observe_disputed_granules(HostThread& host_thread, const Region& region) {
  const int shift = host_thread.plan.global_granule_shift;
  host_thread.regions[region.index].history.for_each([&](U64 index, const GranuleHistory& granule) {
    if (!granule.rival) return;
    const U64 offset = index << shift;
    const std::byte* value = region.host + (offset - region.first_offset);
    if (std::memcmp(value, &granule.rival_value, std::size_t{1} << shift) == 0) return;
    const Visit& winner = winner_of(granule);
    const AccessSite site{HazardKind::global_race, winner.source_line};
    host_thread.evidence.observe(site, Weight::changes_result, winner.block, [&] {
      return race_message(host_thread.launch, region, offset, winner, "writes", granule.rival);
    });
    std::vector<OtherByte>& bytes = host_thread.evidence.disputes[site].bytes;
    for (U32 i = 0; i < U32{1} << shift && bytes.size() < max_variant_bytes; ++i) {
      const auto other = static_cast<std::byte>(granule.rival_value >> (8 * i));
      if (other != value[i]) bytes.push_back({region.origin() + offset + i, value[i], other});
    }
  });
}

}  // namespace warpmark::emulator
