// The fuzzers' seeds include every input that has failed, so replaying them is a regression test.

#include <gtest/gtest.h>

#include "core/support/files.h"
#include "tests/fuzz/targets.h"

namespace warpmark::fuzz {
namespace {

// Each prefix too, since text that ends too soon is what parsers most often get wrong.
void replay(const std::string& target, void (*run)(std::string_view)) {
  int count = 0;
  for (const auto& seed :
       std::filesystem::directory_iterator(WARPMARK_TESTS_DIR "/fuzz/seeds/" + target)) {
    const std::string text = read_file(seed.path());
    for (std::size_t length = 0; length <= text.size(); ++length, ++count) {
      ASSERT_NO_THROW(run(text.substr(0, length))) << seed.path() << ", cut at " << length;
    }
  }
  EXPECT_GT(count, 0);
}

TEST(FuzzSeeds, LoadOrAreRefusedAsPtx) { replay("ptx", load_ptx); }
TEST(FuzzSeeds, KeepTheirLinesWhenSplit) { replay("splitter", split_source); }

}  // namespace
}  // namespace warpmark::fuzz
