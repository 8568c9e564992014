#include "sandbox/processes/usage.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <vector>

#include "core/support/text.h"
#include "sandbox/confinement/confinement.h"
#include "sandbox/folders/folder_contents.h"

namespace warpmark {
namespace {

// The processes or threads in a folder of /proc, which may vanish while it is read.
std::vector<pid_t> ids_in(const std::string& folder) {
  std::vector<pid_t> ids;
  for (const auto& entry : contents_of(folder)) {
    if (const auto id = parse_integer(entry.path().filename().string())) {
      ids.push_back(static_cast<pid_t>(*id));
    }
  }
  return ids;
}

using StatusFields = std::map<std::string, std::uint64_t>;

StatusFields read_status(pid_t process, pid_t thread) {
  StatusFields fields;
  std::ifstream file(fmt::format("/proc/{}/task/{}/status", process, thread));
  for (std::string line; std::getline(file, line);) {
    std::string name;
    std::uint64_t value = 0;
    if (std::istringstream(line) >> name >> value) fields[name] = value;
  }
  return fields;
}

StatusFields status_of(pid_t process) {
  StatusFields first = read_status(process, process);
  if (first.contains("VmRSS:")) return first;
  // The first thread shows no memory once it has left, though the others still hold it.
  for (const pid_t thread : ids_in(fmt::format("/proc/{}/task", process))) {
    if (StatusFields other = read_status(process, thread); other.contains("VmRSS:")) return other;
  }
  return first;
}

// A confined process that may start others adopts their orphans, so none leaves this tree.
std::vector<pid_t> children_of(pid_t process, pid_t thread) {
  std::ifstream children(fmt::format("/proc/{}/task/{}/children", process, thread));
  return {std::istream_iterator<pid_t>(children), {}};
}

std::vector<pid_t> family_of(pid_t process, std::size_t max_size) {
  std::vector<pid_t> family{process};
  for (std::size_t i = 0; i < family.size() && family.size() < max_size; ++i) {
    for (const pid_t thread : ids_in(fmt::format("/proc/{}/task", family[i]))) {
      for (const pid_t child : children_of(family[i], thread)) family.push_back(child);
    }
  }
  return family;
}

struct ThreadState {
  char letter = 'X';
  // Of the children that its process has collected.
  double children_cpu_s = 0;
};

ThreadState state_of(pid_t process, pid_t thread) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/task/{}/stat", process, thread)), line, '\0');
  // The name before the parenthesis may hold anything. See proc_pid_stat(5) for the fields.
  const std::vector<std::string> fields = split(line.substr(line.rfind(')') + 1), ' ');
  constexpr std::size_t children_user_field = 14;
  if (fields.size() <= children_user_field + 1) return {};
  const std::int64_t ticks = parse_integer(fields[children_user_field]).value_or(0) +
                             parse_integer(fields[children_user_field + 1]).value_or(0);
  return {fields[1][0], static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK))};
}

// Above it, the kernel would end a greedy answer before we do, and that would pass for bad luck.
std::uint64_t control_group_memory_bytes() {
  std::uint64_t least = UINT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = split(line, ':');
    const bool is_unified = fields.at(1).empty();
    if (!is_unified && fields[1] != "memory") continue;
    const std::string root = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    const char* name = is_unified ? "/memory.max" : "/memory.limit_in_bytes";
    for (std::filesystem::path group = fields.at(2);; group = group.parent_path()) {
      if (std::uint64_t bytes = 0; std::ifstream(root + group.string() + name) >> bytes) {
        least = std::min(least, bytes);
      }
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

}  // namespace

std::uint64_t answer_memory_bytes() {
  rlimit resident{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_RSS, &resident);
  static const auto total_bytes =
      std::min<std::uint64_t>(physical_memory_bytes(), control_group_memory_bytes());
  return std::min<std::uint64_t>(total_bytes / 2, resident.rlim_cur);
}

std::optional<std::string> find_excess(pid_t process, const UsageLimits& limits) {
  const std::vector<pid_t> family = family_of(process, limits.max_processes + 1);
  if (family.size() > limits.max_processes) {
    return fmt::format("running over {} processes", limits.max_processes);
  }
  std::uint64_t threads = 0;
  std::uint64_t held_kib = 0;
  for (const pid_t member : family) {
    StatusFields status = status_of(member);
    threads += status["Threads:"];
    held_kib += status["VmRSS:"] - status["RssFile:"] + status["VmSwap:"] + status["VmPTE:"];
  }
  if (threads > limits.max_threads) {
    return fmt::format("running over {} threads", limits.max_threads);
  }
  if (held_kib > limits.max_memory_bytes >> 10) {
    return fmt::format("holding over {} MiB of host memory", limits.max_memory_bytes >> 20);
  }
  return std::nullopt;
}

std::optional<std::string> find_excess(const std::filesystem::path& folder,
                                       const FolderLimits& limits) {
  constexpr const char* unreadable = "making a folder that cannot be read";
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error);
       !error && entry != end(entry); entry.increment(error)) {
    if (++files > limits.max_files) return fmt::format("making over {} files", limits.max_files);
    struct stat status{};
    if (lstat(entry->path().c_str(), &status) == 0) {
      bytes += status.st_size;
    } else if (errno != ENOENT && errno != ENOTDIR) {
      return unreadable;
    }
    if (bytes > limits.max_bytes) {
      return fmt::format("writing over {} MiB of files", limits.max_bytes >> 20);
    }
  }
  // What is removed or replaced meanwhile is no fault.
  const bool has_changed = error == std::errc::no_such_file_or_directory ||
                           error == std::errc::not_a_directory ||
                           error == std::errc::too_many_symbolic_link_levels;
  if (error && !has_changed) return unreadable;
  return std::nullopt;
}

double cpu_s_of(pid_t process) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) return 0;
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

ProcessActivity activity_of(pid_t process) {
  ProcessActivity activity{.is_asleep = true};
  for (const pid_t member : family_of(process, UsageLimits().max_processes)) {
    activity.cpu_s += cpu_s_of(member);
    for (const pid_t thread : ids_in(fmt::format("/proc/{}/task", member))) {
      const ThreadState state = state_of(member, thread);
      if (thread == member) activity.cpu_s += state.children_cpu_s;
      // After vfork a thread sleeps until its child lets go, in the state of a wait for a device.
      if (state.letter == 'D' && !children_of(member, thread).empty()) continue;
      // Running or waiting for a core, waiting for a device, stopped, and stopped by a debugger.
      if (std::string_view("RDTt").find(state.letter) != std::string_view::npos)
        activity.is_asleep = false;
    }
  }
  return activity;
}

int count_processes_in_group(pid_t leader) {
  const auto is_member = [leader](pid_t id) { return getpgid(id) == leader; };
  return static_cast<int>(std::ranges::count_if(ids_in("/proc"), is_member));
}

}  // namespace warpmark
