#include "emulator/tracking/journal.h"

#include <algorithm>
#include <cstring>

namespace warpmark::emulator {
namespace {

bool repeats_one_byte(std::span<const std::byte> bytes) {
  return std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

}  // namespace

void Journal::open(const Region& region) {
  std::vector<Page>& pages = pages_[region.index];
  if (pages.empty()) pages = std::vector<Page>(region.size_bytes / page_bytes + 1);
}

std::span<std::byte> Journal::bytes_of(const Region& region, U64 page) {
  const U64 start = page * page_bytes;
  return {region.host + start, std::min(page_bytes, region.size_bytes - start)};
}

void Journal::save_page(const Region& region, U64 page) {
  const std::scoped_lock lock(saving_);
  Page& saved = pages_[region.index][page];
  if (saved.is_saved) return;
  const std::span<std::byte> bytes = bytes_of(region, page);
  saved.bytes.assign(bytes.begin(), repeats_one_byte(bytes) ? bytes.begin() + 1 : bytes.end());
  saved.is_saved.store(true, std::memory_order_release);
}

Journal::Changes Journal::undo() {
  Changes changes;
  for (const Region& region : memory_.regions()) {
    for (U64 page = 0; page < pages_[region.index].size(); ++page) {
      const Page& saved = pages_[region.index][page];
      if (!saved.is_saved) continue;
      const std::span<std::byte> bytes = bytes_of(region, page);
      std::vector<std::byte> written(bytes.begin(), bytes.end());
      if (saved.bytes.size() == 1) {
        std::ranges::fill(bytes, saved.bytes.front());
      } else {
        std::ranges::copy(saved.bytes, bytes.begin());
      }
      if (std::memcmp(written.data(), bytes.data(), bytes.size()) != 0) {
        changes.emplace(bytes.data(), std::move(written));
      }
    }
  }
  return changes;
}

void Journal::redo(const Changes& changes) {
  for (const auto& [place, bytes] : changes) std::ranges::copy(bytes, place);
}

}  // namespace warpmark::emulator
