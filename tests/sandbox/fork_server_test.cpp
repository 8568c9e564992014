#include "sandbox/processes/fork_server.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "tests/sandbox/fork_server_fixture.h"
#include "tests/support/processes.h"

namespace warpmark {
namespace {

void play(const std::string& role, const Channel& channel) {
  // Less the one that lists them.
  channel.send({{"id", getpid()}, {"descriptors", open_descriptors().size() - 1}});
  if (role == "throw") throw std::runtime_error("last words");
  if (role == "crash") std::abort();
  if (role == "hang") pause();
  if (role == "echo" && std::holds_alternative<Message>(channel.receive())) channel.send("echo");
}

class ForkServer : public WithForkServer {
 protected:
  ForkServer() : WithForkServer(play) {}

  static Json greeting(const ForkedChild& child) {
    return std::get<Message>(child.channel().receive()).body;
  }
};

TEST_F(ForkServer, APausedChildDoesNothingUntilItIsResumed) {
  const ForkedChild child(requests, "echo");
  greeting(child);
  ASSERT_TRUE(child.pause(Deadline::never()));
  child.channel().send("go");
  EXPECT_FALSE(
      std::holds_alternative<Message>(child.channel().receive(Deadline::after_seconds(0.2))));
  child.resume();
  EXPECT_EQ(greeting(child), "echo");
  EXPECT_TRUE(child.pause(Deadline::never()));
  child.resume();
  EXPECT_TRUE(child.wait(Deadline::never())->succeeded());
}

TEST_F(ForkServer, ReportsHowEachChildEnded) {
  EXPECT_TRUE(ForkedChild(requests, "return").wait(Deadline::never())->succeeded());
  EXPECT_EQ(ForkedChild(requests, "crash").wait(Deadline::never())->describe(),
            "was ended by signal 6 (Aborted)");
  const ForkedChild thrower(requests, "throw");
  EXPECT_EQ(thrower.wait(Deadline::never())->code(), 1);
  EXPECT_EQ(thrower.output().tail(100), "last words\n");
}

TEST_F(ForkServer, GivesAChildNothingOfItsSiblings) {
  const ForkedChild sibling(requests, "hang");
  EXPECT_EQ(greeting(ForkedChild(requests, "hang"))["descriptors"], 4);
}

TEST_F(ForkServer, KillsAChildWhoseHandleIsGone) {
  std::optional<ForkedChild> child(std::in_place, requests, "hang");
  const pid_t id = greeting(*child)["id"];
  EXPECT_FALSE(child->wait(Deadline::after_seconds(0.01)));
  child.reset();
  EXPECT_TRUE(ends_soon(id));
}

TEST_F(ForkServer, LeavesWithItsChildrenWhenNoRequesterIsLeft) {
  const ForkedChild child(requests, "hang");
  const pid_t id = greeting(child)["id"];
  requests = Channel(FileDescriptor());
  EXPECT_TRUE(ends_soon(id));
  EXPECT_TRUE(ends_soon(server));
}

}  // namespace
}  // namespace warpmark
