#pragma once

#include <array>
#include <memory>
#include <vector>

#include "emulator/ptx/types.h"

namespace warpmark::emulator {

// An array that costs memory only near the entries that are used.
template <class Entry>
class PagedTable {
 public:
  Entry& operator[](U64 index) {
    if (!has_room_for(index)) add_page(index / page_entries);
    return (*pages_[index / page_entries])[index % page_entries];
  }

  bool has_room_for(U64 index) const {
    return index / page_entries < pages_.size() && pages_[index / page_entries] != nullptr;
  }
  U64 size_bytes() const { return page_count_ * sizeof(Page); }

  // Calls `visit(index, entry)` in rising order, also for some entries that were never used.
  template <class Visit>
  void for_each(Visit visit) {
    for (U64 page = 0; page < pages_.size(); ++page) {
      if (pages_[page] == nullptr) continue;
      for (U64 i = 0; i < page_entries; ++i) visit(page * page_entries + i, (*pages_[page])[i]);
    }
  }

  void reset_entries() {
    for_each([](U64 /*index*/, Entry& entry) { entry = {}; });
  }

 private:
  static constexpr U64 page_entries = 256;
  using Page = std::array<Entry, page_entries>;

  [[gnu::noinline]] void add_page(U64 page) {
    if (page >= pages_.size()) pages_.resize(page + 1);
    pages_[page] = std::make_unique<Page>();
    ++page_count_;
  }

  std::vector<std::unique_ptr<Page>> pages_;
  U64 page_count_ = 0;
};

}  // namespace warpmark::emulator
