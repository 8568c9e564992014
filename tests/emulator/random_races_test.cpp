// Random accesses by three warps or blocks, against a byte-by-byte reckoning of which conflict.

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "tests/emulator/support.h"

namespace warpmark::emulator {
namespace {

constexpr unsigned party_count = 3;
constexpr unsigned memory_bytes = 2048;

class RandomAccesses {
 public:
  RandomAccesses(bool is_shared, unsigned seed) : is_shared_(is_shared), generator_(seed) {
    if (is_shared) {
      code_ = R"(.shared .align 16 .b8 s[2048]; mov.u64 %data, s; cvta.shared.u64 %data, %data;
        mad.wide.u32 %d0, %lane, 32, %data; setp.lt.u32 %p0, %lane, 64;
        @%p0 st.v2.b64 [%d0], {0, 0}; @%p0 st.v2.b64 [%d0+16], {0, 0}; bar.sync 0;)";
    }
    for (int step = 0; step < 8; ++step) {
      if (is_shared && below(6) == 0) {
        code_ += "bar.sync 0;";
        uses_.clear();
      }
      add_access();
    }
  }

  bool has_race() const { return has_race_; }
  const std::string& code() const { return code_; }

 private:
  enum class Use { read, write, atomic };

  unsigned below(unsigned limit) { return generator_() % limit; }

  // Lanes `first` to `last` of one party reach element `start + lane * stride`.
  void add_access() {
    const auto use = static_cast<Use>(below(3));
    const unsigned size_index = use == Use::atomic ? 2 : below(5);
    const unsigned size_bytes = 1 << size_index;
    const unsigned party = below(party_count);
    const unsigned stride = std::array{0U, 1U, 1U, 2U, 3U}[below(5)];
    const unsigned first = below(2) * below(32);
    const unsigned last = below(2) == 0 ? 31 : first + below(32 - first);
    const unsigned start = below(memory_bytes / size_bytes - 31 * stride);
    for (unsigned lane = first; lane <= last; ++lane) {
      for (unsigned byte = 0; byte < size_bytes; ++byte) {
        note((start + lane * stride) * size_bytes + byte, party, use);
      }
    }
    const auto text = [](unsigned number) { return std::to_string(number); };
    code_ += std::string("\nsetp.eq.u32 %p0, ") + (is_shared_ ? "%warpid, " : "%ctaid.x, ") +
             text(party) + "; setp.ge.and.u32 %p0, %laneid, " + text(first) +
             ", %p0; setp.le.and.u32 %p0, %laneid, " + text(last) +
             ", %p0; mad.wide.u32 %d0, %laneid, " + text(stride * size_bytes) + ", %data; @%p0 ";
    const std::string address = "[%d0+" + text(start * size_bytes) + "]";
    const std::string type = std::array{"b8", "b16", "b32", "v2.b32", "v4.b32"}[size_index];
    const std::string value =
        std::array{"%r0", "%r0", "%r0", "{%r0, %r1}", "{%r0, %r1, %r2, %r3}"}[size_index];
    if (use == Use::read) code_ += "ld." + type + " " + value + ", " + address + ";";
    if (use == Use::write) code_ += "st." + type + " " + address + ", " + value + ";";
    if (use == Use::atomic) code_ += "red.add.u32 " + address + ", 1;";
  }

  void note(unsigned byte, unsigned party, Use use) {
    for (const auto& [other_party, other_use] : uses_[byte]) {
      has_race_ |= other_party != party && (use != other_use || use == Use::write);
    }
    uses_[byte].emplace(party, use);
  }

  bool is_shared_;
  std::mt19937 generator_;
  std::string code_;
  std::map<unsigned, std::set<std::pair<unsigned, Use>>> uses_;
  bool has_race_ = false;
};

TEST(RandomRaces, AreFoundExactlyWhereBytesConflict) {
  for (const bool is_shared : {true, false}) {
    constexpr unsigned trials = 1000;
    unsigned races = 0;
    for (unsigned seed = 0; seed < trials; ++seed) {
      const RandomAccesses accesses(is_shared, seed);
      Module module = load_module(kernel_around(accesses.code()));
      std::vector<char> data(memory_bytes);
      TestLaunch launch({is_shared ? 1 : party_count}, {is_shared ? 32 * party_count : 32});
      const LaunchReport report = launch.with(data).report(module);
      ASSERT_FALSE(report.fault) << report.fault->message;
      const HazardKind race = is_shared ? HazardKind::shared_race : HazardKind::global_race;
      ASSERT_EQ(std::ranges::count(report.findings, race, &Hazard::kind), accesses.has_race())
          << accesses.code();
      races += accesses.has_race() ? 1 : 0;
    }
    EXPECT_THAT(races, testing::AllOf(testing::Gt(trials / 5), testing::Lt(trials * 4 / 5)));
  }
}

}  // namespace
}  // namespace warpmark::emulator
