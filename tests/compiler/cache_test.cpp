#include "compiler/toolchain/cache.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "compiler/compiler.h"
#include "core/support/files.h"
#include "core/support/locations.h"
#include "sandbox/folders/cache_entry.h"
#include "sandbox/folders/folder_seal.h"
#include "sandbox/machine_fault.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

TEST(Cache, BuildsAnEntryOnceForManyCallers) {
  const TemporaryFolder root;
  const Cache cache(root.path());
  std::atomic<int> builds = 0;
  const auto use = [&] {
    const auto entry = cache.find_or_build("kind", "key", [&](const fs::path& folder) {
      ++builds;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      write_file(folder / "file", "whole");
      return true;
    });
    EXPECT_EQ(read_file(*entry / "file"), "whole");
  };
  {
    const std::jthread a(use);
    const std::jthread b(use);
    const std::jthread c(use);
  }
  EXPECT_EQ(builds, 1);
}

TEST(Cache, KeepsNothingOfADeclinedOrBrokenBuild) {
  const TemporaryFolder root;
  const Cache cache(root.path());
  EXPECT_FALSE(cache.find_or_build("kind", "key", [](const fs::path&) { return false; }));
  const auto break_off = [](const fs::path& folder) -> bool {
    write_file(folder / "half", "");
    throw std::runtime_error("interrupted");
  };
  EXPECT_THROW(cache.find_or_build("kind", "key", break_off), std::runtime_error);
  EXPECT_FALSE(fs::exists(
      *cache.find_or_build("kind", "key", [](const fs::path&) { return true; }) / "half"));
}

class DamagedCache : public testing::Test {
 protected:
  fs::path use(const std::string& key = "key") {
    return *cache.find_or_build("kind", key, [&](const fs::path& folder) {
      ++builds;
      write_file(folder / "small", "whole");
      write_file(folder / "large", std::string(3 << 20, 'x'));
      return true;
    });
  }

  TemporaryFolder root;
  Cache cache{root.path()};
  int builds = 0;
};

TEST_F(DamagedCache, IsBuiltAgainWhateverBecameOfAFile) {
  const std::vector<std::function<void(const fs::path&)>> damages{
      [](const fs::path& file) { fs::remove(file); },
      [](const fs::path& file) { fs::resize_file(file, fs::file_size(file) / 2); },
      [](const fs::path& file) {
        const auto later = fs::last_write_time(file) + std::chrono::seconds(1);
        write_file(file, std::string(fs::file_size(file), '\0'));
        fs::last_write_time(file, later);
      }};
  const fs::path entry = use();
  for (const char* name : {"small", "large", "seal.json"}) {
    for (const auto& damage : damages) {
      const int earlier_builds = builds;
      damage(entry / name);
      EXPECT_FALSE(cache.find("kind", "key")) << name;
      use();
      use();
      EXPECT_EQ(builds, earlier_builds + 1) << name;
    }
  }
}

TEST_F(DamagedCache, SpoilsWhatIsBuiltFromItEvenIfAnotherHasMendedIt) {
  const UsedCacheEntries used;
  const fs::path header = use("header");
  UsedCacheEntries::require_whole();
  fs::resize_file(header / "large", 1);
  EXPECT_THROW(use("answer"), MachineFault);
  EXPECT_FALSE(cache.find("kind", "answer"));
  fs::remove_all(header);
  fs::create_directory(header);
  write_seal(header);
  EXPECT_THROW(UsedCacheEntries::require_whole(), MachineFault);
}

TEST(Compiler, KeysAnswersByContentAndTarget) {
  const Compiler compiler(cache_folder());
  const std::string source = "torch::Tensor forward(torch::Tensor x) { return x; }";
  const auto compile = [&](const std::string& text, int compute_capability) {
    return std::get<fs::path>(
        compiler.compile_answer(text, {.inputs = {{"x"}}}, compute_capability));
  };
  const fs::path folder = compile(source, 90);
  const auto written = fs::last_write_time(folder / "kernels.cubin");
  EXPECT_EQ(compile(source, 90), folder);
  EXPECT_EQ(fs::last_write_time(folder / "kernels.cubin"), written);
  EXPECT_NE(compile(source, 80), folder);
  EXPECT_NE(compile(source + " ", 90), folder);
}

TEST(Compiler, RefusesAGpuThatNvrtcCannotTarget) {
  const Compiler compiler(cache_folder());
  EXPECT_TRUE(fs::exists(compiler.compile_trial_kernel(90) / "kernels.cubin"));
  EXPECT_THROW(compiler.compile_trial_kernel(20), UsageError);
}

// As on a disk that is nearly full: sources and messages fit, and an object file does not. The
// limit cannot be lifted, so this is for a child process. It exits with the system's error number.
[[noreturn]] void exit_after_trying_with_small_files(const std::function<void()>& action) {
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit limit{4096, 4096};
  setrlimit(RLIMIT_FSIZE, &limit);
  try {
    action();
  } catch (const std::system_error& error) {
    std::_Exit(error.code().value());
  }
  std::_Exit(0);
}

TEST(Compiler, DoesNotBlameTheSourceForAFullDisk) {
  const Compiler compiler(cache_folder());
  const auto compile = [&](const std::string& source) {
    return compiler.compile_answer(source, {.inputs = {{"x"}}}, 90);
  };
  // This also precompiles the headers while there is room.
  EXPECT_EQ(std::get<Verdict>(compile("#error No space left on device")).status,
            Status::compile_error);

  const TemporaryFolder unique;
  const std::string source =
      "torch::Tensor forward(torch::Tensor x) { return x; }  // " + unique.path().string();
  const ProblemFile problem{
      .path = "problem.cpp",
      .source = "#include <warpmark/problem.h>\nvoid declare(warpmark::Problem&) {}\n" + source};
  EXPECT_EXIT(exit_after_trying_with_small_files([&] { compile(source); }),
              testing::ExitedWithCode(EFBIG), "");
  EXPECT_EXIT(exit_after_trying_with_small_files([&] { compiler.compile_problem(problem); }),
              testing::ExitedWithCode(EFBIG), "");
  fs::remove_all(std::get<fs::path>(compile(source)));
}

TEST(Compiler, EndsAtItsDeadline) {
  const auto result = Compiler(cache_folder(), 0.001).compile_answer("int never_cached;", {}, 90);
  EXPECT_EQ(std::get<Verdict>(result).status, Status::timeout);
}

}  // namespace
}  // namespace warpmark
