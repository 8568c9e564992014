#include "sandbox/processes/channel.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <thread>

namespace warpmark {
namespace {

ChannelFailure failure_on(const std::string& raw_packet) {
  const auto [near, far] = Channel::make_pair();
  EXPECT_GT(write(far.descriptor(), raw_packet.data(), raw_packet.size()), 0);
  return std::get<ChannelFailure>(near.receive());
}

TEST(Channel, DeliversTheLastWordsOfAPeerThatLeftMessagesUnread) {
  auto [near, far] = Channel::make_pair();
  near.send("unread");
  far.send("last words");
  far = Channel(FileDescriptor());
  EXPECT_EQ(std::get<Message>(near.receive()).body, "last words");
}

TEST(Channel, CarriesALargeMessageAndADescriptor) {
  const auto ends = Channel::make_pair();
  const std::string text(3 << 20, 'x');
  const OutputCapture file;
  const std::jthread sender([&] { ends.second.send({{"text", text}}, {file.descriptor()}); });
  const Message message = std::get<Message>(ends.first.receive());
  EXPECT_EQ(message.body["text"], text);
  ASSERT_EQ(message.descriptors.size(), 1U);
  ASSERT_EQ(write(message.descriptors[0].number(), "hello", 5), 5);
  EXPECT_EQ(file.head(4), "hell");
  EXPECT_EQ(file.tail(4), "ello");
}

TEST(Channel, TellsSilenceFromClosing) {
  auto [near, far] = Channel::make_pair();
  EXPECT_EQ(std::get<ChannelFailure>(near.receive(Deadline::after_seconds(0.01))),
            ChannelFailure::timed_out);
  far = Channel(FileDescriptor());
  EXPECT_EQ(std::get<ChannelFailure>(near.receive()), ChannelFailure::closed);
  EXPECT_FALSE(near.send("anyone?"));
}

TEST(Channel, GivesUpOnAPeerThatDoesNotRead) {
  const auto [near, far] = Channel::make_pair();
  EXPECT_FALSE(near.send(std::string(32 << 20, 'x'), {}, Deadline::after_seconds(0.01)));
}

TEST(Channel, RefusesMalformedMessages) {
  EXPECT_EQ(failure_on("garbage"), ChannelFailure::malformed);
  EXPECT_EQ(failure_on(".{not json"), ChannelFailure::malformed);
  EXPECT_EQ(failure_on("+"), ChannelFailure::malformed);
  EXPECT_EQ(failure_on("." + std::string(9000, '[') + std::string(9000, ']')),
            ChannelFailure::malformed);
}

}  // namespace
}  // namespace warpmark
