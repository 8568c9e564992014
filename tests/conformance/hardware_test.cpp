// Holds the emulator to what a GPU gave for the same PTX and the same inputs.

#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/conformance/comparison.h"
#include "tests/conformance/emulation.h"
#include "tests/conformance/kernels.h"
#include "tests/conformance/recording.h"
#include "tests/emulator/support.h"

namespace warpmark::conformance {
namespace {

// A recording made with --all-values shows which inputs a failing case differs on.
std::filesystem::path recordings_folder() {
  const char* chosen = std::getenv("WARPMARK_RECORDINGS");
  return chosen != nullptr ? chosen : WARPMARK_TESTS_DIR "/data/conformance";
}

class Corpus : public testing::TestWithParam<std::string> {
 protected:
  Family family = read_family(cases_folder, GetParam());
};

TEST_P(Corpus, RunsAndDoesNotDependOnTheHostsVectors) {
  ASSERT_FALSE(family.cases.empty());
  const std::string ptx = family_ptx(family);
  auto fastest = emulator::load_module(ptx);
  auto plain = emulator::load_module(ptx, emulator::HostVectors::baseline);
  for (std::size_t i = 0; i < family.cases.size(); ++i) {
    Case one = family.cases[i];
    one.bound.reset();
    EXPECT_NO_THROW(
        EXPECT_EQ(differences(one, emulate(fastest, i, one), emulate(plain, i, one)), "")
        << one.code)
        << one.code;
  }
}

TEST_P(Corpus, GivesWhatAGpuGave) {
  const auto path = recordings_folder() / (family.name + ".txt");
  ASSERT_TRUE(std::filesystem::exists(path)) << "the family has not been recorded in " << path;
  const auto recording = read_recording(path);
  auto module = emulator::load_module(family_ptx(family));
  for (std::size_t i = 0; i < family.cases.size(); ++i) {
    const Case& one = family.cases[i];
    const auto found = recording.find(key_of(one));
    if (found == recording.end()) {
      ADD_FAILURE() << one.code << ": it has not been recorded";
      continue;
    }
    const Recorded& recorded = found->second;
    const Bytes output = emulate(module, i, one);
    if (output_digest(one, output) == recorded.output_digest) continue;
    const std::string problem = recorded.output.size() == output.size()
                                    ? differences(one, output, recorded.output)
                                    : "the results differ";
    if (!problem.empty()) ADD_FAILURE() << one.code << ": " << problem;
  }
}

INSTANTIATE_TEST_SUITE_P(Conformance, Corpus, testing::ValuesIn(family_names(cases_folder)),
                         [](const auto& family) { return family.param; });

TEST(ConformanceBound, AdmitsOnlyNearbyValuesOfTheSameSign) {
  constexpr emulator::FloatFormat f32{8, 23};
  EXPECT_TRUE(is_within({}, f32, 0x7FFFFFFF, 0xFFC00000));
  EXPECT_FALSE(is_within({}, f32, 1, 0));
  EXPECT_TRUE(is_within({.ulps = 2}, f32, 0x3F7FFFFF, 0x3F800001));
  EXPECT_FALSE(is_within({.ulps = 2}, f32, 0x3F7FFFFF, 0x3F800002));
  EXPECT_FALSE(is_within({.ulps = 2}, f32, 0x80000000, 0));
  EXPECT_FALSE(is_within({.ulps = 2}, f32, 0x7F800001, 0x7F800000));
  EXPECT_TRUE(is_within({.absolute_error = 1e-6}, f32, 0xB4000000, 0x34000000));
  EXPECT_FALSE(is_within({.absolute_error = 1e-7}, f32, 0xB4000000, 0x34000000));
}

}  // namespace
}  // namespace warpmark::conformance
