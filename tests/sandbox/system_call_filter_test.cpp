// Each action is tried under seccomp alone, and then unconfined to show that it can work.

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/sockios.h>
#include <pthread.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <array>

#include "core/support/files.h"
#include "tests/sandbox/trial.h"

namespace warpmark {
namespace {

constexpr SandboxLayers seccomp{.seccomp = true};

class SystemCallFilter : public testing::Test {
 protected:
  void SetUp() override {
    if (!available_layers().seccomp) GTEST_SKIP() << "this kernel has no seccomp";
  }

  enum class OnGpu { refused, allowed };

  static void expect_refused(const char* name, const Action& action, OnGpu gpu = OnGpu::refused) {
    SCOPED_TRACE(name);
    EXPECT_FALSE(works_under(seccomp, action));
    EXPECT_EQ(works_under(seccomp, action, {.may_use_gpu = true}), gpu == OnGpu::allowed);
    EXPECT_TRUE(works(action));
  }

  // A kernel or a container may lack the call, so the error tells who refused it.
  static void expect_not_permitted(const char* name, const std::function<long()>& call) {
    EXPECT_TRUE(works_under(seccomp, [&] { return call() < 0 && errno == EPERM; })) << name;
  }

  static int new_socket() {
    std::array ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    return ends[0];
  }

  static int new_pipe() {
    std::array ends{-1, -1};
    return pipe(ends.data()) == 0 ? ends[1] : -1;
  }
};

TEST_F(SystemCallFilter, LeavesNoWayToWakeFromAPause) {
  expect_refused("timer", [] {
    sigevent event{.sigev_signo = SIGCONT, .sigev_notify = SIGEV_SIGNAL};
    int timer = 0;
    return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0;
  });
  expect_refused("kill", [] { return kill(getpid(), SIGCONT) == 0; });
  expect_refused("raise", [] { return raise(SIGCONT) == 0; });
  expect_refused("sigqueue", [] { return sigqueue(getpid(), SIGCONT, {}) == 0; });
  expect_refused("F_SETSIG", [] { return fcntl(new_socket(), F_SETSIG, SIGCONT) == 0; });
  expect_refused("F_SETOWN", [] { return fcntl(new_socket(), F_SETOWN, getpid()) == 0; });
  for (const int request : {FIOSETOWN, SIOCSPGRP}) {
    expect_refused("ioctl", [request] {
      const pid_t self = getpid();
      return ioctl(new_socket(), request, &self) == 0;
    });
  }
  expect_not_permitted("mq_notify", [] { return syscall(SYS_mq_notify, -1, nullptr); });
  expect_not_permitted("F_SETLEASE", [] { return fcntl(-1, F_SETLEASE, F_RDLCK); });
  expect_not_permitted("F_NOTIFY", [] { return fcntl(-1, F_NOTIFY, DN_ACCESS); });
  expect_not_permitted("io_setup", [] { return syscall(SYS_io_setup, 0, nullptr); });
}

TEST_F(SystemCallFilter, LeavesNoObjectThatOutlivesItsMaker) {
  const auto removed = [](int id, const auto& remove) { return id >= 0 && (remove(id), true); };
  expect_refused("memory", [&] {
    return removed(shmget(IPC_PRIVATE, 1, 0600), [](int id) { shmctl(id, IPC_RMID, nullptr); });
  });
  expect_refused("messages", [&] {
    return removed(msgget(IPC_PRIVATE, 0600), [](int id) { msgctl(id, IPC_RMID, nullptr); });
  });
  expect_refused("semaphores", [&] {
    return removed(semget(IPC_PRIVATE, 1, 0600), [](int id) { semctl(id, 0, IPC_RMID); });
  });
  expect_not_permitted("mq_open",
                       [] { return syscall(SYS_mq_open, nullptr, O_RDONLY, 0, nullptr); });
}

TEST_F(SystemCallFilter, RefusesUncountedMemoryUnlessCudaMayNeedIt) {
  expect_refused("memfd", [] { return memfd_create("hoard", 0) >= 0; }, OnGpu::allowed);
  expect_refused(
      "shared mapping",
      [] { return mmap(nullptr, 1, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED; },
      OnGpu::allowed);
  expect_refused(
      "larger pipe", [] { return fcntl(new_pipe(), F_SETPIPE_SZ, 1 << 17) > 0; }, OnGpu::allowed);
  expect_refused(
      "many pipes",
      [] {
        for (int count = 0; count < 200; ++count) new_pipe();
        return new_pipe() >= 0;
      },
      OnGpu::allowed);
  expect_not_permitted("vmsplice", [] { return vmsplice(-1, nullptr, 0, 0); });
  expect_not_permitted("inotify", [] { return inotify_init1(0); });
}

TEST_F(SystemCallFilter, CannotLowerThePriorityOfAnotherProcess) {
  if (getpriority(PRIO_PROCESS, 0) == 19) GTEST_SKIP() << "the tests run at the lowest priority";
  const Bystander other;
  const Action lower = [&] {
    setpriority(PRIO_PROCESS, other.id(), 19);
    return getpriority(PRIO_PROCESS, other.id()) == 19;
  };
  EXPECT_FALSE(works_under(seccomp, lower));
  EXPECT_TRUE(works(lower));
}

TEST_F(SystemCallFilter, CannotTakeACoreFromAnotherProcess) {
  cpu_set_t cores;
  ASSERT_EQ(sched_getaffinity(0, sizeof cores, &cores), 0);
  if (CPU_COUNT(&cores) == 1) GTEST_SKIP() << "the tests have only one core";
  const Bystander other;
  const Action take = [&] {
    CPU_CLR(sched_getcpu(), &cores);
    sched_setaffinity(other.id(), sizeof cores, &cores);
    cpu_set_t now;
    return sched_getaffinity(other.id(), sizeof now, &now) == 0 && CPU_EQUAL(&now, &cores);
  };
  EXPECT_FALSE(works_under(seccomp, take));
  EXPECT_TRUE(works(take));
}

TEST_F(SystemCallFilter, CannotSlowAnotherProcess) {
  const Bystander other;
  const auto has_no_effect = [](const char* name, const Action& action) {
    EXPECT_FALSE(works_under(seccomp, action)) << name;
    EXPECT_TRUE(works(action)) << name;
  };
  has_no_effect("policy", [&] {
    const sched_param parameters{};
    sched_setscheduler(other.id(), SCHED_IDLE, &parameters);
    return sched_getscheduler(other.id()) == SCHED_IDLE;
  });
  has_no_effect("disk priority", [&] {
    constexpr int one_process = 1;
    constexpr int idle_class = 3 << 13;
    syscall(SYS_ioprio_set, one_process, other.id(), idle_class);
    return syscall(SYS_ioprio_get, one_process, other.id()) == idle_class;
  });
  expect_not_permitted("migrate_pages",
                       [&] { return syscall(SYS_migrate_pages, other.id(), 0, nullptr, nullptr); });
  expect_refused("kill", [&] { return kill(other.id(), 0) == 0; });
}

TEST_F(SystemCallFilter, StartsAThreadThatAsksForItsCores) {
  EXPECT_TRUE(works_under(seccomp, [] {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
    pthread_t thread{};
    return pthread_create(
               &thread, &attributes, [](void* nothing) { return nothing; }, nullptr) == 0;
  }));
}

TEST_F(SystemCallFilter, RefusesChangesToFilesThatLandlockMayMiss) {
  const TemporaryFolder folder;
  const std::string file = folder.path() / "file";
  write_file(file, "kept");
  expect_refused("O_TRUNC", [&] { return open(file.c_str(), O_RDONLY | O_TRUNC) >= 0; });
  const auto changes_mode = [&] {
    chmod(file.c_str(), 0700);
    return access(file.c_str(), X_OK) == 0;
  };
  // A GPU's driver is told that it has worked.
  EXPECT_TRUE(
      works_under(seccomp, [&] { return chmod(file.c_str(), 0700) == 0; }, {.may_use_gpu = true}));
  expect_refused("chmod", changes_mode);
  expect_not_permitted("flags", [] { return ioctl(-1, FS_IOC_SETFLAGS, nullptr); });
}

TEST_F(SystemCallFilter, CannotHideFromItsParent) {
  expect_refused("dumpable", [] {
    prctl(PR_SET_DUMPABLE, 0);
    return prctl(PR_GET_DUMPABLE) == 0;
  });
}

TEST_F(SystemCallFilter, CannotTypeIntoATerminal) {
  expect_not_permitted("TIOCSTI", [] { return ioctl(-1, TIOCSTI, "x"); });
}

}  // namespace
}  // namespace warpmark
