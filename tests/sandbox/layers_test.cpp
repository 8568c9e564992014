// What Landlock and the namespaces each keep from a process when they stand alone.

#include <fcntl.h>
#include <sys/shm.h>

#include "core/support/files.h"
#include "sandbox/file_descriptor.h"
#include "tests/sandbox/trial.h"
#include "tests/support/loopback_listener.h"

namespace warpmark {
namespace {

bool can_read(const std::string& path) {
  return FileDescriptor(open(path.c_str(), O_RDONLY)).is_open();
}

TEST(Layers, EachAloneKeepsAProcessFromAListener) {
  const LoopbackListener listener;
  const Action reach = [&] { return listener.is_reached(); };
  EXPECT_TRUE(works_under({}, reach));
  const auto [landlock_abi, seccomp, namespaces] = available_layers();
  for (const bool gpu : {false, true}) {
    const Confinement confinement{.may_use_gpu = gpu};
    EXPECT_EQ(works_under({.landlock_abi = landlock_abi}, reach, confinement), landlock_abi < 4);
    EXPECT_EQ(works_under({.seccomp = seccomp}, reach, confinement), !seccomp);
    EXPECT_EQ(works_under({.namespaces = namespaces}, reach, confinement), !namespaces);
  }
  if (landlock_abi < 4 || !seccomp || !namespaces) {
    GTEST_SKIP() << "this kernel lacks a layer; the others were checked";
  }
}

TEST(Layers, AGpuRunnerReadsOfProcAllButOtherProcesses) {
  const SandboxLayers landlock{.landlock_abi = available_layers().landlock_abi};
  if (!landlock.any()) GTEST_SKIP() << "this kernel has no Landlock";
  const Bystander other;
  const Action pry = [&] { return can_read("/proc/" + std::to_string(other.id()) + "/cmdline"); };
  EXPECT_TRUE(works(pry));
  EXPECT_FALSE(works_under(landlock, pry, {.may_use_gpu = true}));
  for (const char* path : {"/proc/devices", "/proc/sys/vm/mmap_min_addr", "/proc/self/maps"}) {
    EXPECT_TRUE(works_under(landlock, [&] { return can_read(path); }, {.may_use_gpu = true}))
        << path;
  }
}

TEST(Layers, NamespacesHideSharedMemory) {
  if (!available_layers().namespaces) GTEST_SKIP() << "this kernel offers no namespaces";
  const int id = shmget(IPC_PRIVATE, 1, 0600);
  const Action find = [id] {
    shmid_ds status{};
    return shmctl(id, IPC_STAT, &status) == 0;
  };
  EXPECT_TRUE(works_under({}, find));
  EXPECT_FALSE(works_under({.namespaces = true}, find));
  shmctl(id, IPC_RMID, nullptr);
}

TEST(Layers, AnOrdinaryUserKeepsItsIdAndItsFilesAndLosesTheNetwork) {
  const LoopbackListener listener;
  const auto as_ordinary_user = [](const Action& action) {
    return works([&] {
      constexpr uid_t someone = 54321;
      if (geteuid() == 0 && (setgid(someone) != 0 || setuid(someone) != 0)) return false;
      // As after a login, so that its folder in /proc is its own.
      prctl(PR_SET_DUMPABLE, 1);
      return action();
    });
  };
  if (!as_ordinary_user([] { return available_layers().namespaces; })) {
    GTEST_SKIP() << "this kernel offers an ordinary user no namespaces";
  }
  for (const SandboxLayers& layers : {SandboxLayers{.namespaces = true}, available_layers()}) {
    EXPECT_TRUE(as_ordinary_user([&] {
      const uid_t user = geteuid();
      const TemporaryFolder folder("/tmp");
      return listener.is_reached() && works_under(layers,
                                                  [&] {
                                                    write_file(folder.path() / "file", "written");
                                                    return geteuid() == user &&
                                                           !listener.is_reached();
                                                  },
                                                  {.writable = {folder.path()}});
    }));
  }
}

TEST(Layers, AConfinedProcessIsTheFirstToGoWhenMemoryRunsOut) {
  EXPECT_TRUE(works_under({}, [] { return read_file("/proc/self/oom_score_adj") == "1000\n"; }));
}

}  // namespace
}  // namespace warpmark
