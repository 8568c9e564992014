// What a supervisor and a runner refuse, whatever a confined judge asks.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "evaluator/runner/runner_confinement.h"
#include "evaluator/supervisor/supervisor_services.h"
#include "sandbox/folders/scratch_folder.h"
#include "sandbox/processes/usage.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

class Supervisor : public testing::Test {
 protected:
  Supervisor() { fs::create_directories(workspace.scratch() / "own"); }

  static Json note(SupervisorServices& services, const Json& text = {}) {
    return services.serve("note", {{"key", "../plan"}, {"text", text}}).body.at("result");
  }

  TemporaryFolder cache;
  Workspace workspace{fs::canonical(cache.path()) / "work"};
  Job job{.problem = sent_problem("one", Language::python), .cache_folder = cache.path()};
};

TEST_F(Supervisor, GivesARunnerNoMoreThanItsJudgeHas) {
  const auto confine = [&](const std::string& folder, Confinement confinement) {
    confinement.readable = {folder};
    return keep_within({workspace}, folder, confinement).size();
  };
  const std::string own = workspace.scratch() / "own";
  const std::string link = workspace.scratch() / "link";
  fs::create_directory_symlink(cache.path(), link);
  fs::create_directory(workspace.compiled());
  EXPECT_EQ(confine(own, {.writable = {own}}), 2);
  for (const std::string& outside : {link, own + "/../../..", cache.path().string()}) {
    EXPECT_THROW(confine(outside, {}), std::runtime_error);
    EXPECT_THROW(confine(own, {.writable = {outside}}), std::runtime_error);
  }
  EXPECT_THROW(confine(own, {.writable = {workspace.compiled()}}), std::runtime_error);
  EXPECT_THROW(confine(own, {.may_use_gpu = true}), std::runtime_error);
}

TEST_F(Supervisor, KeepsANoteForOneProblemAndNoneAfterTheAnswer) {
  SupervisorServices informed(job, workspace);
  informed.serve("answer", {});
  EXPECT_EQ(note(informed, "a client's answer"), Json());

  SupervisorServices first(job, workspace);
  note(first, "plan");
  EXPECT_EQ(note(informed), "plan");

  const Job other{.problem = sent_problem("two", Language::python), .cache_folder = cache.path()};
  SupervisorServices stranger(other, workspace);
  EXPECT_EQ(note(stranger), Json());
}

TEST_F(Supervisor, BoundsSharedMemory) {
  SupervisorServices services(job, workspace);
  const Json request{{"size_bytes", answer_memory_bytes() / 3 * 2}};
  const Message reply = services.serve("memory", request);
  EXPECT_NE(ftruncate(reply.descriptors.at(0).number(), 0), 0);
  EXPECT_THROW(services.serve("memory", request), UsageError);
}

TEST(ScratchFolders, LeaveOtherFilesAlone) {
  const TemporaryFolder cache;
  const fs::path scratch = cache.path() / "scratch";
  fs::create_directories(scratch / "thesis");
  fs::create_directories(scratch / "warpmark-results-2025");
  write_file(scratch / "uv.lock", "");
  for (const auto& entry : fs::directory_iterator(scratch)) {
    fs::last_write_time(entry, fs::file_time_type::clock::now() - std::chrono::hours(48));
  }
  EXPECT_TRUE(fs::exists(ScratchFolder(cache.path()).path()));
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch), {}), 3);
}

TEST(ScratchFolderDeathTest, OfAKilledOwnerIsRemovedByTheNext) {
  const TemporaryFolder cache;
  const ScratchFolder living(cache.path());
  const auto die_in_a_mess = [&] {
    const ScratchFolder folder(cache.path());
    fs::current_path(folder.path());
    fs::create_directory_symlink(living.path(), "link");
    for (int depth = 0; depth < 100; ++depth) {
      mkdir("locked", 0);
      fs::create_directory("deep");
      fs::current_path("deep");
    }
    raise(SIGKILL);
  };
  write_file(living.path() / "kept", "");
  EXPECT_EXIT(die_in_a_mess(), testing::KilledBySignal(SIGKILL), "");
  const auto count = [&] {
    return std::distance(fs::directory_iterator(cache.path() / "scratch"), {});
  };
  // Each has a lock beside it.
  EXPECT_EQ(count(), 4);
  const auto make_next_with_few_descriptors = [&] {
    const rlimit few{64, 64};
    setrlimit(RLIMIT_NOFILE, &few);
    const bool is_new = ScratchFolder(cache.path()).path() != living.path();
    _exit(is_new ? 0 : 1);
  };
  EXPECT_EXIT(make_next_with_few_descriptors(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(count(), 2);
  EXPECT_TRUE(fs::exists(living.path() / "kept"));
}

}  // namespace
}  // namespace warpmark
