#pragma once

// JSON messages, with file descriptors, between two of Warpmark's processes. The other end may run
// an answer, so a message that is late or malformed is a value, and not an exception.

#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "core/support/json.h"
#include "sandbox/deadline.h"
#include "sandbox/file_descriptor.h"

namespace warpmark {

struct Message {
  Json body;
  std::vector<FileDescriptor> descriptors;
};

enum class ChannelFailure { closed, timed_out, malformed };

// One end of a connection that carries JSON and file descriptors between processes. The peer may
// be hostile: whatever it sends or fails to read ends in a ChannelFailure, by the deadline.
class Channel {
 public:
  static constexpr std::size_t max_message_bytes = 64 << 20;

  explicit Channel(FileDescriptor socket) : socket_(std::move(socket)) {}
  static std::pair<Channel, Channel> make_pair();

  // False when the peer has gone or is not reading. A message under 32 KiB is sent in one piece,
  // so several processes may share the sending end.
  bool send(const Json& body, const std::vector<int>& descriptors = {},
            Deadline deadline = Deadline::never()) const;
  std::variant<Message, ChannelFailure> receive(Deadline deadline = Deadline::never()) const;

  int descriptor() const { return socket_.number(); }

 private:
  FileDescriptor socket_;
};

}  // namespace warpmark
