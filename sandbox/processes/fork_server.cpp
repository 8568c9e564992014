#include "sandbox/processes/fork_server.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <list>

#include "core/support/errors.h"
#include "sandbox/machine_fault.h"

namespace warpmark {
namespace {

// Between two looks, a thread can touch some tens of megabytes or start a thousand more.
constexpr double usage_interval_s = 0.02;

constexpr double look_timeout_s = 120;

Json news_of(const ProcessActivity& activity) {
  return {{"cpu_s", activity.cpu_s}, {"is_asleep", activity.is_asleep}};
}

sigset_t child_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return signals;
}

// A fork copies one thread. Under GNU OpenMP the child then waits for ever for the others.
void require_one_thread() {
  const std::filesystem::directory_iterator threads("/proc/self/task");
  if (std::distance(begin(threads), end(threads)) != 1) {
    throw std::logic_error("the fork server has started a thread, and can no longer fork safely");
  }
}

[[noreturn]] void become_child(Message request, const ChildMain& child_main) {
  int exit_status = 0;
  try {
    const sigset_t signals = child_signal();
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(request.descriptors[output_slot].number(), STDOUT_FILENO);
    dup2(request.descriptors[output_slot].number(), STDERR_FILENO);
    const Channel channel(std::move(request.descriptors[channel_slot]));
    // Their owners are never destroyed, since this function does not return.
    for (const int number : open_descriptors()) {
      if (number > STDERR_FILENO && number != channel.descriptor()) close(number);
    }
    child_main(request.body, channel);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    exit_status = 1;
  }
  std::fflush(nullptr);
  _exit(exit_status);
}

// `change` is WEXITED or WSTOPPED.
bool has_changed(pid_t child, int change) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, change | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

class Children {
 public:
  Children() = default;
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children() {
    for (const Child& child : children_) end_process_group(child.id);
  }

  void start(Message request, const ChildMain& child_main) {
    require_one_thread();
    std::fflush(nullptr);
    const pid_t id = fork();
    if (id == 0) become_child(std::move(request), child_main);
    // The requester sees its channel close, and the server lives to try the next request.
    if (id < 0) return;
    // Both sides set the group, so that it exists whichever runs first.
    setpgid(id, id);
    children_.push_back(
        {.id = id,
         .lifeline = Channel(std::move(request.descriptors[lifeline_slot])),
         .is_runner = request.body == runner_role || request.body == supervised_role});
  }

  bool has_runner() const { return std::ranges::any_of(children_, &Child::is_runner); }

  void kill_runners_over(const UsageLimits& limits) {
    for (Child& child : children_) {
      if (!child.is_runner || child.is_killed) continue;
      if (const auto excess = find_excess(child.id, limits)) {
        kill(-child.id, SIGKILL);
        child.is_killed = true;
        child.excess = *excess;
      }
    }
  }

  void watch(std::vector<pollfd>& watched) const {
    for (const Child& child : children_) {
      if (!child.is_killed) watched.push_back({child.lifeline.descriptor(), POLLIN});
    }
  }

  // An abandoned child is only signalled here, and collected on a later pass, since a process
  // inside the GPU driver can be slow to die.
  void tidy() {
    for (Child& child : children_) {
      pollfd orders{child.lifeline.descriptor(), POLLIN};
      if (!child.is_killed && poll(&orders, 1, 0) > 0) obey(child);
      if (child.is_pausing && has_changed(child.id, WSTOPPED)) {
        child.lifeline.send(news_of({.cpu_s = cpu_s_of(child.id)}));
        child.is_pausing = false;
      }
      // A job that is resumed after a suspension has every process continued, this one too.
      if (child.is_pausing) kill(-child.id, SIGSTOP);
    }
    std::erase_if(children_, [](const Child& child) {
      if (!has_changed(child.id, WEXITED)) return false;
      child.lifeline.send(
          {{"status", end_process_group(child.id).wait_status()}, {"excess", child.excess}});
      return true;
    });
  }

 private:
  struct Child {
    pid_t id;
    Channel lifeline;
    bool is_runner = false;
    bool is_killed = false;
    bool is_pausing = false;
    std::string excess;
  };

  static void obey(Child& child) {
    const auto received = child.lifeline.receive();
    const auto* order = std::get_if<Message>(&received);
    if (order != nullptr && order->body == "look") {
      child.lifeline.send(news_of(activity_of(child.id)));
      return;
    }
    child.is_killed = order == nullptr;
    child.is_pausing = order != nullptr && order->body == "pause";
    kill(-child.id, child.is_killed ? SIGKILL : child.is_pausing ? SIGSTOP : SIGCONT);
  }

  std::list<Child> children_;
};

}  // namespace

void serve_forks(const Channel& requests, const ChildMain& child_main,
                 const UsageLimits& runner_limits) {
  const sigset_t signals = child_signal();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  const auto exits = FileDescriptor::checked(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
                                             "cannot watch for exiting children");
  Children children;
  auto next_look = Deadline::after_seconds(0);
  while (true) {
    std::vector<pollfd> watched{{requests.descriptor(), POLLIN}, {exits.number(), POLLIN}};
    children.watch(watched);
    const int timeout_ms = children.has_runner() ? next_look.poll_timeout_ms() : -1;
    if (poll(watched.data(), watched.size(), timeout_ms) < 0 && errno != EINTR)
      throw_errno("poll failed");
    for (signalfd_siginfo info{}; read(exits.number(), &info, sizeof info) > 0;) {
    }
    children.tidy();
    if (next_look.has_passed()) {
      children.kill_runners_over(runner_limits);
      next_look = Deadline::after_seconds(usage_interval_s);
    }
    if (watched[0].revents == 0) continue;

    auto received = requests.receive();
    auto* request = std::get_if<Message>(&received);
    if (request == nullptr) return;
    if (request->descriptors.size() == slot_count) children.start(std::move(*request), child_main);
  }
}

ForkedChild::ForkedChild(const Channel& server, const std::string& role) {
  auto [channel, far_channel] = Channel::make_pair();
  auto [lifeline, far_lifeline] = Channel::make_pair();
  if (!server.send(role,
                   {far_channel.descriptor(), far_lifeline.descriptor(), output_.descriptor()})) {
    throw MachineFault("the worker process has gone");
  }
  channel_ = std::move(channel);
  lifeline_ = std::move(lifeline);
}

ForkedChild::~ForkedChild() {
  kill();
  // Until it has gone it holds GPU memory, and may have buffers of ours open.
  wait(Deadline::after_seconds(10));
}

std::optional<ExitStatus> ForkedChild::wait(Deadline deadline) const {
  while (!status_ && receive_news(deadline)) {
  }
  return status_;
}

bool ForkedChild::look() const {
  lifeline_.send("look");
  if (!status_ && !receive_news(Deadline::after_seconds(look_timeout_s))) {
    throw MachineFault("the worker process does not answer");
  }
  return !status_;
}

bool ForkedChild::pause(Deadline deadline) const {
  lifeline_.send("pause");
  return status_ || receive_news(deadline);
}

void ForkedChild::resume() const { lifeline_.send("resume"); }

void ForkedChild::kill() const { shutdown(lifeline_.descriptor(), SHUT_WR); }

bool ForkedChild::receive_news(Deadline deadline) const {
  const auto received = lifeline_.receive(deadline);
  const auto* news = std::get_if<Message>(&received);
  if (news == nullptr) return false;
  news_ = news->body;
  if (news_.contains("status")) {
    status_ = ExitStatus(news_.at("status"), news_.at("excess"));
  } else {
    activity_ = {news_.at("cpu_s"), news_.at("is_asleep")};
  }
  return true;
}

}  // namespace warpmark
