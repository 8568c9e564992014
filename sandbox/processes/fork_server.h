#pragma once

// A fork server is a process that pays a start-up cost once and forks a fresh copy of itself for
// each request. Requests hold nothing but a role's name, so the server learns no secret.

#include <functional>
#include <optional>
#include <string>

#include "sandbox/processes/channel.h"
#include "sandbox/processes/process.h"
#include "sandbox/processes/usage.h"

namespace warpmark {

// The order of a request's descriptors.
enum : std::size_t { channel_slot, lifeline_slot, output_slot, slot_count };

// The roles of the worker's children.
constexpr const char* judge_role = "judge";
constexpr const char* runner_role = "runner";
// Is sent a card's name, and keeps the driver started for it until the channel closes.
constexpr const char* keeper_role = "keeper";
// The judge of a sent problem, or one of its runners.
constexpr const char* supervised_role = "supervised";

// Runs in the child, which exits when it returns. `channel` leads to whoever asked for the child.
using ChildMain = std::function<void(const std::string& role, const Channel& channel)>;

// Serves until every holder of the other end of `requests` has closed it. A runner or a
// supervisor's child is killed when it goes over `runner_limits`, and its ExitStatus says why.
void serve_forks(const Channel& requests, const ChildMain& child_main,
                 const UsageLimits& runner_limits = {});

// The requester's handle. The server kills the child's process group when this is destroyed, or
// when the requester dies, so nothing is left behind however a process ends.
class ForkedChild {
 public:
  ForkedChild(const Channel& server, const std::string& role);
  ~ForkedChild();

  const Channel& channel() const { return channel_; }
  const OutputCapture& output() const { return output_; }

  // Nothing if it is still running at the deadline, or if the server has gone.
  std::optional<ExitStatus> wait(Deadline deadline) const;
  // What the server said last, for whoever relays a lifeline.
  const Json& news() const { return news_; }

  // Has the server look at the child. False if that has ended. Throws MachineFault if the server
  // does not answer.
  bool look() const;
  // At the last look or pause.
  const ProcessActivity& activity() const { return activity_; }

  // Stops every thread of the child. True once none runs, because it is stopped or has ended.
  bool pause(Deadline deadline) const;
  // Neither waits.
  void resume() const;
  void kill() const;

 private:
  bool receive_news(Deadline deadline) const;

  Channel channel_{FileDescriptor()};
  // Carries news of the child one way. The other way go "look", "pause", "resume" and, by closing,
  // "kill".
  Channel lifeline_{FileDescriptor()};
  OutputCapture output_;
  mutable std::optional<ExitStatus> status_;
  mutable ProcessActivity activity_;
  mutable Json news_;
};

}  // namespace warpmark
