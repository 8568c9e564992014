#pragma once

#include <gmock/gmock.h>

#include <condition_variable>

#include "harness/service/http_server.h"
#include "harness/service/service.h"
#include "tests/service/connection.h"

namespace warpmark::service {

// The real server on loopback, over one judge that compiles nothing. An answer that holds "wrong"
// is wrong, "faulty" meets a faulty problem, and any other is twice as fast as the reference. Each
// problem has one input of N floats.
class FakeService : public testing::Test {
 protected:
  struct Seen {
    ProblemFile problem;
    std::string answer;
    Settings settings;
  };

  ~FakeService() override;

  // With `options` and `shared` as they are then.
  void start();
  // While it is held, the judge finishes nothing.
  void hold_judge(bool is_held);
  std::vector<Seen> seen();

  static Json ask(const std::string& answer, const Json& more = Json::object());
  Connection send(const Json& evaluation) const;
  Reply call(const std::string& method, const std::string& path, const std::string& body = "",
             const std::string& headers = "") const;
  Reply evaluate(const Json& body) const { return send(body).reply(); }
  // `count` answers: "0", "1" and so on.
  Reply submit(int count) const;
  bool holds_soon(int evaluations);

  ServiceOptions options{.max_body_bytes = 1 << 20};
  SharedOptions shared;
  std::optional<Service> service;
  int port = 0;

 private:
  Verdict judge(const JudgeRequest& task);

  std::mutex mutex_;
  std::condition_variable released_;
  bool is_held_ = false;
  std::vector<Seen> seen_;
  std::optional<HttpServer> server_;
};

inline void expect_error(const Reply& reply, int status, const std::string& message_part) {
  ASSERT_EQ(reply.status, status) << reply.body;
  EXPECT_THAT(reply.json().at("error").get<std::string>(), testing::HasSubstr(message_part));
}

}  // namespace warpmark::service
