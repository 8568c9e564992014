#include "sandbox/processes/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "core/support/errors.h"
#include "core/support/json.h"
#include "core/support/lists.h"
#include "core/support/locations.h"
#include "core/support/text.h"
#include "sandbox/file_descriptor.h"
#include "sandbox/machine_fault.h"
#include "sandbox/processes/usage.h"

namespace warpmark {
namespace {

constexpr std::size_t max_output_bytes = 64 << 10;
// A compiler needs four or five.
constexpr int max_processes = 32;
constexpr double count_interval_s = 0.1;
// A compiler fills tens of megabytes, and with huge pages takes far fewer faults to do it.
constexpr const char* malloc_tuning =
    "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216:"
    "glibc.malloc.mmap_threshold=33554432";

struct SpawnSettings {
  SpawnSettings() {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
  }
  ~SpawnSettings() {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// LLVM's and Intel's OpenMP leave this file in memory, unless the process runs its exit handlers.
void remove_openmp_registration(pid_t process) {
  unlink(fmt::format("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", process, getuid()).c_str());
}

std::optional<ExitStatus> wait_within_limits(Process& process, double timeout_s) {
  WorkClock work;
  while (true) {
    const double wait_s = std::clamp(timeout_s - work.total_s(), 0.001, count_interval_s);
    if (auto status = process.wait(Deadline::after_seconds(wait_s))) return status;
    work.note(activity_of(process.id()));
    if (work.total_s() > timeout_s) return std::nullopt;
    if (count_processes_in_group(process.id()) > max_processes) {
      kill(-process.id(), SIGKILL);
      return ExitStatus(process.wait(Deadline::never())->wait_status(),
                        fmt::format("running over {} processes", max_processes));
    }
  }
}

}  // namespace

std::optional<int> ExitStatus::code() const {
  return WIFEXITED(wait_status_) ? std::optional(WEXITSTATUS(wait_status_)) : std::nullopt;
}

std::optional<int> ExitStatus::signal() const {
  return WIFSIGNALED(wait_status_) ? std::optional(WTERMSIG(wait_status_)) : std::nullopt;
}

bool ExitStatus::was_killed_from_outside() const { return signal() == SIGKILL && excess_.empty(); }

std::string ExitStatus::describe() const {
  if (code()) return fmt::format("exited with status {}", *code());
  if (!excess_.empty()) return "was ended for " + excess_;
  return fmt::format("was ended by signal {} ({})", *signal(), strsignal(*signal()));
}

ExitStatus end_process_group(pid_t leader) {
  // Until the leader is collected its id cannot be reused, so this reaches no stranger.
  kill(-leader, SIGKILL);
  int status = 0;
  while (waitpid(leader, &status, 0) < 0 && errno == EINTR) {
  }
  remove_openmp_registration(leader);
  return ExitStatus(status);
}

Process::Process(const Options& options) {
  SpawnSettings spawn;
  posix_spawn_file_actions_adddup2(&spawn.actions, options.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&spawn.actions, options.output, STDERR_FILENO);
  // A copy above the target, since older C libraries do nothing when the two are the same.
  FileDescriptor passed;
  if (options.passed) {
    passed = FileDescriptor::checked(fcntl(*options.passed, F_DUPFD_CLOEXEC, passed_descriptor + 1),
                                     "cannot pass a descriptor");
    posix_spawn_file_actions_adddup2(&spawn.actions, passed.number(), passed_descriptor);
  }
  posix_spawn_file_actions_addopen(&spawn.actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const int number : open_descriptors()) {
    if (number >= passed_descriptor + (options.passed ? 1 : 0)) {
      posix_spawn_file_actions_addclose(&spawn.actions, number);
    }
  }

  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&spawn.attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&spawn.attributes, &signals);
  posix_spawnattr_setflags(&spawn.attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  const std::string& program = options.arguments.at(0);
  errno = posix_spawn(&id_, program.c_str(), &spawn.actions, &spawn.attributes,
                      null_terminated(options.arguments).data(),
                      null_terminated(options.environment).data());
  if (errno != 0) throw_errno("cannot start " + program);
}

Process::~Process() {
  if (!status_) end_process_group(id_);
}

std::optional<ExitStatus> Process::wait(Deadline deadline) {
  // Polled, because pidfd is missing from the older kernels and sandboxes of many GPU nodes.
  while (!status_) {
    siginfo_t info{};
    if (waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
      throw_errno("cannot wait for a child process");
    }
    if (info.si_pid != 0) {
      status_ = end_process_group(id_);
    } else if (deadline.has_passed()) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  return status_;
}

CommandResult run_confined(const std::vector<std::string>& arguments,
                           const std::filesystem::path& folder, Confinement confinement,
                           double timeout_s) {
  confinement.writable.push_back(folder);
  confinement.max_cpu_s = static_cast<std::uint64_t>(timeout_s) + 5;
  std::vector<std::string> command{helper_program("warpmark-confine"), dump_json(confinement),
                                   folder};
  append(command, arguments);

  const OutputCapture output;
  Process process({.arguments = command,
                   .environment = {"PATH=/usr/bin:/bin", "LC_ALL=C", "TMPDIR=" + folder.string(),
                                   malloc_tuning},
                   .output = output.descriptor()});
  CommandResult result{wait_within_limits(process, timeout_s)};
  result.output = output.head(max_output_bytes);
  if (result.status &&
      (result.status->was_killed_from_outside() || result.status->signal() == SIGTERM)) {
    throw MachineFault(fmt::format("{} was killed from outside",
                                   std::filesystem::path(arguments.at(0)).filename().string()));
  }
  if (result.status && result.status->code() == confinement_failed_status) {
    throw std::runtime_error(std::string(trim(result.output)));
  }
  return result;
}

}  // namespace warpmark
