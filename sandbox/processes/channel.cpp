#include "sandbox/processes/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <optional>

#include "core/support/errors.h"

namespace warpmark {
namespace {

// Each packet starts with a byte that says whether the message goes on in the next one.
constexpr char more_follows = '+';
constexpr char last_packet = '.';
constexpr std::size_t payload_bytes = 32 << 10;
constexpr std::size_t max_descriptors = 8;
// Copying and printing JSON recurse, so depth is a way to overflow the reader's stack.
constexpr int max_json_depth = 32;

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(max_descriptors * sizeof(int))> bytes{};
};

bool wait_until_ready(int socket, short event, Deadline deadline) {
  pollfd request{socket, event, 0};
  do {
    const int ready = poll(&request, 1, deadline.poll_timeout_ms());
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) throw_errno("cannot wait for another process");
  } while (!deadline.has_passed());
  return false;
}

bool send_packet(int socket, std::string packet, const std::vector<int>& descriptors,
                 Deadline deadline) {
  iovec data{packet.data(), packet.size()};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  ControlBuffer control;
  if (!descriptors.empty()) {
    const std::size_t size_bytes = descriptors.size() * sizeof(int);
    header.msg_control = control.bytes.data();
    header.msg_controllen = CMSG_SPACE(size_bytes);
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(size_bytes);
    std::memcpy(CMSG_DATA(rights), descriptors.data(), size_bytes);
  }
  while (sendmsg(socket, &header, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) {
    if (errno != EAGAIN && errno != EINTR) return false;
    if (!wait_until_ready(socket, POLLOUT, deadline)) return false;
  }
  return true;
}

void take_descriptors(msghdr& header, std::vector<FileDescriptor>& descriptors) {
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t at = 0; CMSG_LEN(at) < part->cmsg_len; at += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(part) + at, sizeof number);
      descriptors.emplace_back(number);
    }
  }
}

std::optional<Json> parse_shallow(const std::string& text) {
  bool too_deep = false;
  const auto watch_depth = [&](int depth, Json::parse_event_t, Json&) {
    too_deep = too_deep || depth > max_json_depth;
    return !too_deep;
  };
  Json body = Json::parse(text, watch_depth, false);
  if (too_deep || body.is_discarded()) return std::nullopt;
  return body;
}

}  // namespace

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot make a socket pair");
  }
  return {Channel(FileDescriptor(ends[0])), Channel(FileDescriptor(ends[1]))};
}

bool Channel::send(const Json& body, const std::vector<int>& descriptors, Deadline deadline) const {
  if (descriptors.size() > max_descriptors) throw std::logic_error("too many descriptors to send");
  const std::string text = dump_json(body);
  for (std::size_t at = 0; at < text.size(); at += payload_bytes) {
    const char flag = at + payload_bytes < text.size() ? more_follows : last_packet;
    if (!send_packet(descriptor(), flag + text.substr(at, payload_bytes),
                     at == 0 ? descriptors : std::vector<int>(), deadline)) {
      return false;
    }
  }
  return true;
}

std::variant<Message, ChannelFailure> Channel::receive(Deadline deadline) const {
  Message message;
  std::string text;
  std::string packet(payload_bytes + 1, '\0');
  do {
    if (!wait_until_ready(descriptor(), POLLIN, deadline)) return ChannelFailure::timed_out;
    iovec data{packet.data(), packet.size()};
    ControlBuffer control;
    msghdr header{.msg_iov = &data,
                  .msg_iovlen = 1,
                  .msg_control = control.bytes.data(),
                  .msg_controllen = control.bytes.size()};
    // Without waiting, since a peer that has kept this end can take the packet first.
    constexpr int flags = MSG_CMSG_CLOEXEC | MSG_DONTWAIT;
    ssize_t count = recvmsg(descriptor(), &header, flags);
    // A peer that closes with messages unread causes this once, ahead of its last words.
    if (count < 0 && errno == ECONNRESET) count = recvmsg(descriptor(), &header, flags);
    if (count <= 0) return ChannelFailure::closed;
    take_descriptors(header, message.descriptors);
    text.append(packet, 1, count - 1);
    const bool well_framed =
        packet[0] == last_packet || (packet[0] == more_follows && count == std::ssize(packet));
    if (!well_framed || (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0 ||
        text.size() > max_message_bytes || message.descriptors.size() > max_descriptors) {
      return ChannelFailure::malformed;
    }
  } while (packet[0] == more_follows);

  auto body = parse_shallow(text);
  if (!body) return ChannelFailure::malformed;
  message.body = std::move(*body);
  return message;
}

}  // namespace warpmark
