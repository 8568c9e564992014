#include "sandbox/folders/cache_limit.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include "compiler/toolchain/cache.h"
#include "core/support/files.h"
#include "core/support/hash.h"
#include "sandbox/folders/cache_entry.h"
#include "sandbox/folders/folder_seal.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

void make_older(const fs::path& path, std::chrono::minutes age) {
  fs::last_write_time(path, fs::file_time_type::clock::now() - age);
}

class CacheLimit : public testing::Test {
 protected:
  // As a process that has ended leaves it. Random, for disks that compress.
  fs::path add(const std::string& name, std::chrono::minutes age, const std::string& suffix = "") {
    fs::path entry = root.path() / "answers" / (sha256(name) + suffix);
    fs::create_directories(entry);
    std::string content(64 << 10, ' ');
    std::ranges::generate(content, [&] { return static_cast<char>(random()); });
    write_file(entry / "file", content);
    make_older(entry, age);
    return entry;
  }

  fs::path use(const std::string& name) const {
    const auto build = [](const fs::path& folder) {
      write_file(folder / "file", "built");
      return true;
    };
    return Cache(root.path()).find_or_build("answers", sha256(name), build).value();
  }

  TemporaryFolder root;
  std::mt19937 random{std::random_device()()};
};

TEST_F(CacheLimit, RemovesTheLeastRecentlyUsedUntilTheRestFit) {
  const fs::path used_again = add("a", 5h);
  const fs::path oldest = add("b", 4h);
  const fs::path older = add("c", 3h);
  const fs::path old = add("d", 2h);
  use("a");
  const std::vector<CacheEntry> entries = list_cache(root.path());
  ASSERT_EQ(entries.size(), 4);
  EXPECT_EQ(entries[3].path, used_again);

  trim_cache_if_due(root.path(), entries[2].size_bytes + entries[3].size_bytes);
  EXPECT_FALSE(fs::exists(oldest));
  EXPECT_FALSE(fs::exists(older));
  EXPECT_TRUE(fs::exists(old));
  EXPECT_TRUE(fs::exists(used_again));
  EXPECT_EQ(read_file(use("b") / "file"), "built");
}

TEST_F(CacheLimit, KeepsWhatIsInUseOrWasUsedLately) {
  const fs::path recent = add("recent", 1min);
  const fs::path from_a_wrong_clock = add("future", -48h);
  const fs::path in_use = use("in use");
  make_older(in_use, 5h);
  trim_cache_if_due(root.path(), 1);
  EXPECT_TRUE(fs::exists(recent));
  EXPECT_TRUE(fs::exists(in_use));
  EXPECT_FALSE(fs::exists(from_a_wrong_clock));
}

TEST_F(CacheLimit, AnEntryIsFreeOnceItsUserHasEnded) {
  const fs::path entry = add("a", 5h);
  write_seal(entry);
  EXPECT_EXIT(std::_Exit(use_cache_entry(entry) && !remove_cache_entry(entry) ? 0 : 1),
              testing::ExitedWithCode(0), "");
  EXPECT_TRUE(remove_cache_entry(entry));
  EXPECT_TRUE(fs::is_empty(entry.parent_path()));
}

TEST_F(CacheLimit, LooksOnceInAnInterval) {
  trim_cache_if_due(root.path(), 1);
  const fs::path entry = add("a", 5h);
  trim_cache_if_due(root.path(), 1);
  EXPECT_TRUE(fs::exists(entry));
  make_older(root.path() / ".warpmark-trimmed", cache_trim_interval);
  trim_cache_if_due(root.path(), 1);
  EXPECT_FALSE(fs::exists(entry));
}

TEST_F(CacheLimit, RemovesAKilledBuildButNoRunningOne) {
  const fs::path killed = add("killed", 5h, ".partial");
  const fs::path running = add("running", 5h, ".partial");
  const CacheEntryLock lock(fs::path(running).replace_extension(), CacheEntryLock::IfTaken::wait);
  make_older(fs::path(running).replace_extension(".lock"), 5h);
  trim_cache_if_due(root.path(), 1);
  EXPECT_FALSE(fs::exists(killed));
  EXPECT_TRUE(fs::exists(running));
}

TEST_F(CacheLimit, TouchesNothingThatIsNotOurs) {
  const fs::path entry = add("a", 5h);
  const std::vector<fs::path> others{"answers/mine", "layers/" + sha256("a"),
                                     "answers/" + sha256("b") + ".backup"};
  for (const fs::path& folder : others) {
    fs::create_directories(root.path() / folder);
    write_file(root.path() / folder / "notes", "kept");
    make_older(root.path() / folder, 5h);
  }
  fs::create_directory_symlink(root.path() / others[0], entry / "link");
  fs::create_directory_symlink(root.path() / others[0], root.path() / "answers" / sha256("link"));
  write_file(root.path() / "answers" / sha256("file"), "kept");
  make_older(entry, 5h);

  EXPECT_EQ(list_cache(root.path()).size(), 1);
  trim_cache_if_due(root.path(), 1);
  EXPECT_FALSE(fs::exists(entry));
  for (const fs::path& folder : others) EXPECT_TRUE(fs::exists(root.path() / folder / "notes"));
}

TEST_F(CacheLimit, UsersGetWholeEntriesWhileOthersClear) {
  std::atomic<int> whole = 0;
  for (int round = 0; round < 100; ++round) {
    const std::string name = std::to_string(round);
    const fs::path entry = add(name, 5h);
    const auto read = [&] { whole += fs::exists(use(name) / "file") ? 1 : 0; };
    const auto clear = [&] { remove_cache_entry(entry); };
    const std::jthread a(clear);
    const std::jthread b(read);
    const std::jthread c(clear);
    const std::jthread d(read);
  }
  EXPECT_EQ(whole, 200);
}

}  // namespace
}  // namespace warpmark
