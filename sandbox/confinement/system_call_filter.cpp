#include "sandbox/confinement/system_call_filter.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <initializer_list>
#include <memory>
#include <system_error>

namespace warpmark {
namespace {

class Filter {
 public:
  Filter() : context_(seccomp_init(SCMP_ACT_ALLOW), seccomp_release) {
    if (!context_) throw std::runtime_error("cannot create a seccomp filter");
  }

  void refuse(std::initializer_list<const char*> calls,
              std::initializer_list<scmp_arg_cmp> conditions = {}, int error = EPERM) {
    for (const char* call : calls) {
      const int number = seccomp_syscall_resolve_name(call);
      // A call that is newer than the installed libseccomp.
      if (number == __NR_SCMP_ERROR) continue;
      check(seccomp_rule_add_array(context_.get(), SCMP_ACT_ERRNO(error), number, conditions.size(),
                                   conditions.begin()));
    }
  }

  // The call does nothing, and reports success.
  void ignore(std::initializer_list<const char*> calls,
              std::initializer_list<scmp_arg_cmp> conditions = {}) {
    refuse(calls, conditions, 0);
  }

  void load() { check(seccomp_load(context_.get())); }

 private:
  static void check(int result) {
    if (result < 0) throw std::system_error(-result, std::generic_category(), "seccomp failed");
  }

  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_;
};

scmp_arg_cmp differs(unsigned argument, scmp_datum_t value) {
  return {argument, SCMP_CMP_NE, value, 0};
}

// The kernel ignores the upper half of an int argument, so equality must ignore it too.
scmp_arg_cmp equals(unsigned argument, scmp_datum_t value, scmp_datum_t mask = 0xFFFFFFFF) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

void refuse_network(Filter& filter, bool may_use_gpu) {
  if (may_use_gpu) {
    filter.refuse({"socket"}, {differs(0, AF_UNIX)});
  } else {
    filter.refuse({"socket"});
  }
  // These types send to any address without connecting.
  constexpr scmp_datum_t type_bits = 0xF;
  filter.refuse({"socket", "socketpair"}, {equals(1, SOCK_DGRAM, type_bits)});
  filter.refuse({"socket", "socketpair"}, {equals(1, SOCK_RAW, type_bits)});
  // The driver looks for optional daemons, and takes this error as their absence.
  filter.refuse({"connect"}, {}, ENOENT);
}

void refuse_other_processes(Filter& filter) {
  filter.refuse({"kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"}, {differs(0, getpid())});
  filter.refuse({"prlimit64", "migrate_pages", "move_pages", "get_robust_list"}, {differs(0, 0)});
  filter.refuse({"tkill", "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_open",
                 "pidfd_getfd", "pidfd_send_signal", "process_madvise", "process_mrelease",
                 "kcmp"});
  // A filter cannot tell the id of a thread of its own from a stranger's. An error would fail a
  // pthread_create that asks for a core or a policy, as the driver's may.
  filter.ignore({"sched_setaffinity"}, {differs(0, 0)});
  // A process that gave way to all others would never use up its time on a busy machine.
  filter.ignore(
      {"sched_setscheduler", "sched_setparam", "sched_setattr", "setpriority", "ioprio_set"});
  // The user's terminal.
  for (const unsigned request : {TIOCSTI, TIOCLINUX, TIOCSPGRP}) {
    filter.refuse({"ioctl"}, {equals(1, request)});
  }
  // The process group and the parent-death signal are how it is ended.
  filter.refuse({"setsid", "setpgid"});
  filter.refuse({"prctl"}, {equals(0, PR_SET_PDEATHSIG)});
  // These would take a child out of the tree in which it is counted.
  filter.refuse({"prctl"}, {equals(0, PR_SET_CHILD_SUBREAPER)});
  filter.refuse({"clone"}, {equals(0, CLONE_PARENT, CLONE_PARENT)});
  // Its wait for such a thread would pass for a wait for the disk, which counts towards no limit.
  constexpr auto awaited_thread = CLONE_THREAD | CLONE_VFORK;
  filter.refuse({"clone"}, {equals(0, awaited_thread, awaited_thread)});
  // Where /proc is mounted with hidepid, this would hide its usage from its parent.
  filter.ignore({"prctl"}, {equals(0, PR_SET_DUMPABLE)});
}

// A paused process stays paused, so it may arrange neither a SIGCONT nor work that goes on without
// it. The owner of a descriptor gets a signal of the caller's choice, and may be any process.
void refuse_waking(Filter& filter) {
  filter.refuse({"kill", "rt_sigqueueinfo"}, {equals(1, SIGCONT)});
  filter.refuse({"tgkill", "rt_tgsigqueueinfo"}, {equals(2, SIGCONT)});
  filter.refuse({"timer_create", "mq_notify", "io_setup"});
  for (const unsigned command : {F_SETOWN, F_SETOWN_EX, F_SETSIG, F_SETLEASE, F_NOTIFY}) {
    filter.refuse({"fcntl"}, {equals(1, command)});
  }
  for (const unsigned request : {FIOSETOWN, SIOCSPGRP}) {
    filter.refuse({"ioctl"}, {equals(1, request)});
  }
}

// A process that is killed or stopped counts as the machine's fault, so it may not fake either.
void refuse_feigning_bad_luck(Filter& filter) {
  for (const int signal : {SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU}) {
    filter.refuse({"kill", "rt_sigqueueinfo"}, {equals(1, signal)});
    filter.refuse({"tgkill", "rt_tgsigqueueinfo"}, {equals(2, signal)});
  }
  // The kernel enforces that limit with SIGKILL.
  filter.refuse({"setrlimit"}, {equals(0, RLIMIT_CPU)});
  filter.refuse({"prlimit64"}, {equals(1, RLIMIT_CPU), differs(2, 0)});
}

// These outlive their maker, and those of other programs are reached by a number.
void refuse_lasting_objects(Filter& filter) {
  filter.refuse({"shmget", "shmat", "shmctl", "msgget", "msgsnd", "msgrcv", "msgctl", "semget",
                 "semop", "semtimedop", "semctl", "mq_open", "mq_unlink"});
}

// Memory that can be held without being mapped, where no limit sees it. CUDA may need these.
void refuse_uncounted_memory(Filter& filter) {
  filter.refuse({"memfd_create", "memfd_secret", "vmsplice", "inotify_init", "inotify_init1"});
  constexpr scmp_datum_t shared_anonymous = MAP_SHARED | MAP_ANONYMOUS;
  filter.refuse({"mmap"}, {equals(3, shared_anonymous, shared_anonymous)});
  filter.refuse({"fcntl"}, {equals(1, F_SETPIPE_SZ)});
}

// Changes that Landlock does not govern, or that its first versions do not.
void refuse_file_changes(Filter& filter, bool may_use_gpu) {
  // The driver sets the mode of the files that it makes, and may give up if that fails.
  filter.refuse(
      {"chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"}, {},
      may_use_gpu ? 0 : EPERM);
  filter.refuse({"utime", "utimes", "futimesat", "utimensat", "truncate", "setxattr", "lsetxattr",
                 "fsetxattr", "setxattrat", "removexattr", "lremovexattr", "fremovexattr",
                 "removexattrat", "file_setattr"});
  filter.refuse({"ioctl"}, {equals(1, FS_IOC_SETFLAGS)});
  filter.refuse({"ioctl"}, {equals(1, FS_IOC_FSSETXATTR)});
  // O_TRUNC empties a file even when it is not opened for writing.
  for (const unsigned mode : {O_RDONLY, O_ACCMODE}) {
    filter.refuse({"open"}, {equals(1, O_TRUNC | mode, O_TRUNC | O_ACCMODE)});
    filter.refuse({"openat"}, {equals(2, O_TRUNC | mode, O_TRUNC | O_ACCMODE)});
  }
  // Its other modes take disk space beyond the limit on a file's size.
  filter.refuse({"fallocate"}, {differs(1, 0)}, EOPNOTSUPP);
}

void refuse_new_processes(Filter& filter) {
  filter.refuse({"fork", "vfork", "execve", "execveat"});
  filter.refuse({"clone"}, {equals(0, 0, CLONE_THREAD)});
}

}  // namespace

// Only a kernel that takes filters gets as far as reading this one.
bool has_seccomp() {
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, nullptr) < 0 && errno == EFAULT;
}

void filter_system_calls(const Confinement& confinement) {
  Filter filter;
  refuse_network(filter, confinement.may_use_gpu);
  refuse_other_processes(filter);
  refuse_waking(filter);
  refuse_feigning_bad_luck(filter);
  refuse_lasting_objects(filter);
  refuse_file_changes(filter, confinement.may_use_gpu);
  if (!confinement.may_use_gpu) refuse_uncounted_memory(filter);
  if (!confinement.may_start_processes) refuse_new_processes(filter);
  // Their flags are out of a filter's sight; on ENOSYS callers fall back to clone and openat.
  filter.refuse({"clone3", "openat2"}, {}, ENOSYS);
  // Ways around the rules above, and into the kernel.
  filter.refuse({"io_uring_setup", "bpf", "perf_event_open", "userfaultfd", "unshare", "setns",
                 "mount", "open_by_handle_at", "keyctl", "add_key", "request_key"});
  filter.refuse({"clone"}, {equals(0, CLONE_NEWUSER, CLONE_NEWUSER)});
  filter.load();
}

}  // namespace warpmark
