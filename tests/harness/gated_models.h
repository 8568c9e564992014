#pragma once

#include <condition_variable>
#include <cstddef>
#include <limits>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "tests/support/chat_server.h"

namespace warpmark {

// A server of two models that answer problem 1/19, each reply a pure function of the model and the
// prompt. `learner` writes code that does not compile, then a wrong answer, then a correct one;
// `quitter` starts with a correct one, and goes on with an empty reply.
//
// A test decides how far a sweep gets, whatever the machine's speed, by how many of its requests
// it lets through. Each process is a client of its own, known by its API key, so that a request
// which arrives after its sender's death is not taken for the next one's.
class GatedModels {
 public:
  static constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

  GatedModels();
  ~GatedModels();

  std::string base_url() const { return server_.base_url(); }

  // The client's requests beyond the first `count` wait. At first all do.
  void let_through(const std::string& api_key, std::size_t count);
  // "MODEL\nPROMPT" for each request of the client so far, those that wait included.
  std::multiset<std::string> questions(const std::string& api_key) const;

  // Each response has a serial number, which shows if a stored reply is ever replaced.
  static std::string without_serial_numbers(std::string text);

 private:
  struct Client {
    std::multiset<std::string> questions;
    std::size_t allowance = 0;
  };

  ChatResponse answer(const ChatRequest& request);

  mutable std::mutex mutex_;
  std::condition_variable gate_moved_;
  std::map<std::string, Client> clients_;
  int serial_number_ = 0;
  bool is_closing_ = false;
  // Last, since its threads use the rest.
  ChatServer server_;
};

}  // namespace warpmark
