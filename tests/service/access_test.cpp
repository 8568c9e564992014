// What a client cannot make the server do.

#include "harness/service/access.h"

#include "core/support/files.h"
#include "core/support/locations.h"
#include "sandbox/sent_problem.h"
#include "tests/service/fake_service.h"

namespace warpmark::service {
namespace {

using testing::HasSubstr;
using Guards = FakeService;

const std::string token = "0123456789abcdef";

TEST(Exposure, OnlyLoopbackGoesWithoutAToken) {
  for (const char* host : {"127.0.0.1", "127.8.9.10", "::1", "localhost"}) {
    EXPECT_NO_THROW(check_exposure(host, "")) << host;
  }
  for (const char* host : {"0.0.0.0", "::", "", "0", "192.0.2.1", "127.0.0.1.example"}) {
    EXPECT_THROW(check_exposure(host, ""), UsageError) << host;
    EXPECT_NO_THROW(check_exposure(host, token)) << host;
  }
}

TEST(Token, LeavesTheEnvironmentAndMustBeHardToGuess) {
  setenv(token_variable, token.c_str(), 1);
  EXPECT_EQ(take_token({}), token);
  EXPECT_EQ(std::getenv(token_variable), nullptr);
  EXPECT_EQ(take_token({}), "");

  const TemporaryFolder folder;
  const auto file = folder.path() / "token";
  write_file(file, token + "\r\n");
  EXPECT_EQ(take_token(file), token);
  const std::string two_lines = token + "\n" + token;
  for (const std::string& bad : {std::string(), std::string("short"), two_lines}) {
    write_file(file, bad);
    EXPECT_THROW(take_token(file), UsageError);
  }
}

TEST_F(Guards, EveryRouteButHealthNeedsTheToken) {
  options.token = token;
  start();
  for (const Service::Route& route : Service::routes()) {
    const Reply reply = call(std::string(route.method), std::string(route.path));
    EXPECT_EQ(reply.status, route.path == "/healthz" ? 200 : 401) << route.path;
  }
  const auto with = [&](const std::string& value) {
    return call("POST", "/v1/evaluate", ask("x").dump(),
                "Host: gpu-box\r\nAuthorization: " + value + "\r\n");
  };
  for (const std::string& value :
       {token, "Basic " + token, "Bearer " + token + "0", "Bearer " + token.substr(1)}) {
    EXPECT_THAT(with(value).head, HasSubstr("WWW-Authenticate: Bearer")) << value;
  }
  EXPECT_TRUE(seen().empty());
  EXPECT_EQ(with("bearer " + token).status, 200);
}

TEST_F(Guards, NoWebPageDrivesAServerWithoutAToken) {
  start();
  const auto with = [&](const std::string& header) {
    return call("POST", "/v1/evaluate", ask("x").dump(), header + "\r\n").status;
  };
  for (const char* header : {"Origin: https://page.example", "Origin: null", "Host: page.example",
                             "Host: localhost.example:80", "Sec-Fetch-Site: cross-site"}) {
    EXPECT_EQ(with(header), 403) << header;
  }
  // A page chooses the body, which must not be read as a second request.
  const std::string inner = http_request("POST", "/v1/evaluate", ask("x").dump());
  const Connection pipelined(port, http_request("GET", "/healthz", "", "Origin: null\r\n") + inner);
  expect_error(pipelined.reply(), 403, "web pages");
  EXPECT_TRUE(seen().empty());
  for (const char* header : {"Host: 127.0.0.1:9", "Host: [::1]:9", "Sec-Fetch-Site: none"}) {
    EXPECT_EQ(with(header), 200) << header;
  }
}

TEST_F(Guards, NoFieldNamesAFile) {
  start();
  const std::string problem = Catalog::built_in().find("1/19").path;
  const std::string prompt = shared_path("prompts/zero-shot.md");
  expect_error(evaluate(ask("x", {{"problem", problem}})), 404, "unknown problem");
  expect_error(call("GET", "/v1/problems/1/19/prompt?variant=" + prompt), 400, "unknown prompt");
  for (const char* field : {"gpu", "device", "kernelbench", "save_failure"}) {
    expect_error(evaluate(ask("x", {{field, problem}})), 400, "unknown field");
  }
  EXPECT_TRUE(seen().empty());

  const Json own = {{"id", problem}, {"name", "../" + problem}, {"source", "// mine"}};
  EXPECT_EQ(evaluate(ask("x", {{"problem", own}})).status, 200);
  EXPECT_TRUE(is_sent(seen().at(0).problem));
  EXPECT_EQ(seen().at(0).problem.source, "// mine");
}

TEST_F(Guards, OnlyTheCatalogAtTheServersSizeIsTrusted) {
  start();
  const auto is_confined = [&](const Json& more) {
    EXPECT_EQ(evaluate(ask("x", more)).json().at("problem"), "1/19");
    return is_sent(seen().back().problem);
  };
  const std::string source = Catalog::built_in().find("1/19").source;
  EXPECT_FALSE(is_confined(Json::object()));
  EXPECT_FALSE(is_confined({{"problem", {{"id", "1/19"}, {"source", source}}}}));
  EXPECT_TRUE(is_confined({{"problem", {{"id", "1/19"}, {"source", source + " "}}}}));
  EXPECT_TRUE(is_confined({{"dims", {{"N", 16}}}}));
  EXPECT_TRUE(is_confined({{"size", "full"}}));
}

TEST_F(Guards, SizeAndTimeHaveLimits) {
  start();
  const Json too_large = {{"dims", {{"N", (1 << 18) + 1}}}};
  expect_error(evaluate(ask("x", too_large)), 422, "--max-tensor-mib");
  expect_error(evaluate(ask("x", {{"dims", {{"N", INT64_MAX}}}})), 422, "--max-tensor-mib");
  Json trial = {{"problem", "1/19"}, {"trial", true}};
  trial.update(too_large);
  expect_error(call("POST", "/v1/describe", trial.dump()), 422, "--max-tensor-mib");
  expect_error(evaluate(ask("x", {{"timeout_s", 601}})), 400, "at most 600");
  EXPECT_TRUE(seen().empty());
  EXPECT_EQ(evaluate(ask("x", {{"dims", {{"N", 1 << 18}}}, {"timeout_s", 600}})).status, 200);
}

TEST_F(Guards, BadBodiesNeverReachAJudge) {
  start();
  const auto post = [&](const std::string& body, const std::string& headers = "") {
    return call("POST", "/v1/evaluate", body, headers);
  };
  for (const char* body : {"", "{", R"({"problem": 1e999})", "\"\xff\""}) {
    expect_error(post(body), 400, "not JSON");
  }
  expect_error(post("[]"), 400, "object");
  expect_error(post(std::string(500'000, '[')), 400, "too deeply");
  expect_error(post(Json(std::vector<int>(200'000)).dump()), 400, "too many values");
  expect_error(post(std::string(20 << 20, ' ')), 413, "over 1048576 bytes");
  expect_error(post("x", "Content-Type: multipart/form-data; boundary=x\r\n"), 415, "plain JSON");
  const std::string chunked = "POST /v1/evaluate HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  expect_error(
      Connection(port, chunked + "200000\r\n" + std::string(2 << 20, ' ') + "\r\n0\r\n\r\n")
          .reply(),
      413, "over");
  expect_error(Connection(port, "nonsense\r\n").reply(), 400, "not valid HTTP");
  expect_error(call("POST", "/" + std::string(8000, 'a')), 404, "no such route");

  const std::vector<std::pair<Json, std::string>> mistakes{
      {{{"answer", nullptr}}, "'answer' is required"},
      {{{"answer", 1}}, "answer: it must be a string"},
      {{{"problem", 19}}, "problem: it must be an id"},
      {{{"problem", {{"id", "1/19"}}}}, "'source' is required"},
      {{{"timeout", 1}}, "the nearest is 'timeout_s'"},
      {{{"timeout_s", -1}}, "timeout_s: "},
      {{{"seed", -1}}, "seed: "},
      {{{"seed", 1.5}}, "seed: "},
      {{{"precision", "fp64"}}, "fp64"},
      {{{"dims", {{"N", UINT64_MAX}}}}, "N must be a whole number"},
      {{{"reward", {{"speedup_cap", "x"}}}}, "speedup_cap"}};
  for (const auto& [change, message] : mistakes) {
    expect_error(evaluate(ask("x", change)), 400, message);
  }
  EXPECT_TRUE(seen().empty());
}

}  // namespace
}  // namespace warpmark::service
