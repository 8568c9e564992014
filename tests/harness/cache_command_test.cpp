#include "core/support/hash.h"
#include "sandbox/folders/cache_entry.h"
#include "sandbox/folders/folder_seal.h"
#include "tests/harness/command_line.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// Has a cache of its own, since other tests are using the shared one.
class CacheCommand : public testing::Test {
 protected:
  fs::path add(const std::string& kind, const std::string& name) const {
    fs::path entry = cache / kind / sha256(name);
    fs::create_directories(entry);
    write_file(entry / "file", name);
    return entry;
  }

  Printed warpmark(std::vector<std::string> arguments, const std::string& limit = "") const {
    arguments.insert(arguments.begin(), helper_program("../bin/warpmark"));
    const OutputCapture output;
    Process process({.arguments = arguments,
                     .environment = {"WARPMARK_CACHE_DIR=" + cache.string(), "WARPMARK_NVCC=off",
                                     "WARPMARK_CACHE_MAX_MIB=" + limit},
                     .output = output.descriptor()});
    return {process.wait(Deadline::never())->code().value(), output.head(1 << 20)};
  }

  TemporaryFolder folder;
  fs::path cache = folder.path() / "my cache";
};

TEST_F(CacheCommand, ShowsAndClearsWhatIsOursAndIdle) {
  EXPECT_EQ(warpmark({"cache", "--json"}).json()["entries"], 0);
  EXPECT_EQ(warpmark({"cache", "clear"}).exit_status, 0);
  EXPECT_FALSE(fs::exists(cache));

  add("answers", "a");
  add("headers", "b");
  const fs::path in_use = add("answers", "c");
  write_seal(in_use);
  ASSERT_TRUE(use_cache_entry(in_use));
  write_file(cache / "answers/mine.cu", "kept");
  const Json shown = warpmark({"cache", "--json"}).json();
  EXPECT_EQ(shown["entries"], 3);
  EXPECT_EQ(shown["kinds"]["answers"]["entries"], 2);
  EXPECT_EQ(shown["limit_bytes"], 4096LL << 20);
  EXPECT_THAT(warpmark({"cache"}, "100").out, HasSubstr("Limit: 100 MiB"));
  EXPECT_THAT(warpmark({"cache"}, "off").out, HasSubstr("Limit: off"));

  const Json cleared = warpmark({"cache", "clear", "--json"}).json();
  EXPECT_EQ(cleared["removed"]["entries"], 2);
  EXPECT_EQ(cleared["in_use"]["entries"], 1);
  EXPECT_TRUE(fs::exists(in_use));
  EXPECT_TRUE(fs::exists(cache / "answers/mine.cu"));
  EXPECT_EQ(warpmark({"cache", "--json"}).json()["entries"], 1);
}

TEST_F(CacheCommand, RefusesABadLimit) {
  for (const char* limit : {"0", "-1", "4G", "1.5", "99999999999999999"}) {
    const Printed printed = warpmark({"cache"}, limit);
    EXPECT_EQ(printed.exit_status, 2) << limit;
    EXPECT_THAT(printed.out, HasSubstr("WARPMARK_CACHE_MAX_MIB"));
  }
}

TEST_F(CacheCommand, AnyJobEnforcesTheLimit) {
  const fs::path old = add("answers", "old");
  std::string content;
  while (content.size() < 4 << 20) content += sha256(std::to_string(content.size()));
  write_file(old / "large", content);
  fs::last_write_time(old, fs::file_time_type::clock::now() - std::chrono::hours(1));
  // A reply without code needs no precompiled header.
  const fs::path reply = folder.path() / "reply.md";
  write_file(reply, "I would rather not.");
  EXPECT_THAT(warpmark({"eval", "1/19", reply, "--device", "virtual"}, "1").out,
              HasSubstr("no_answer"));
  EXPECT_FALSE(fs::exists(old));
}

}  // namespace
}  // namespace warpmark
