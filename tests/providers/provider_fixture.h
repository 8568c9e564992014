#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <future>

#include "core/support/files.h"
#include "providers/provider.h"
#include "tests/support/chat_server.h"

namespace warpmark {

using Script = std::vector<ChatResponse>;

inline ChatResponse stream_of(const std::string& body, std::size_t chunk_bytes = 4096) {
  return {.body = body, .chunk_bytes = chunk_bytes};
}

inline std::string without_version(const std::string& url) { return url.substr(0, url.rfind('/')); }

inline std::future<ProviderResult> submit_to(Provider& provider,
                                             const ModelRequest& request = {.prompt = "hello"}) {
  const auto promise = std::make_shared<std::promise<ProviderResult>>();
  std::future<ProviderResult> result = promise->get_future();
  provider.submit(request, [promise](ProviderResult got) { promise->set_value(std::move(got)); });
  return result;
}

// The prompts are "0", "1" and so on.
inline std::vector<std::future<ProviderResult>> submit_many(Provider& provider, int count) {
  std::vector<std::future<ProviderResult>> results(count);
  for (int i = 0; i < count; ++i) results[i] = submit_to(provider, {.prompt = std::to_string(i)});
  return results;
}

// Asks `model` at a loopback server, with none of the developer's own keys.
class ProviderFixture : public testing::Test {
 protected:
  ProviderFixture() { use_env_file(""); }
  void SetUp() override { forget_keys(); }
  void TearDown() override { forget_keys(); }

  static void forget_keys() {
    for (const std::string& variable : api_key_variables()) unsetenv(variable.c_str());
  }
  static void set_every_key() {
    for (const std::string& variable : api_key_variables()) {
      setenv(variable.c_str(), ("value-of-" + variable).c_str(), 1);
    }
  }
  void use_env_file(const std::string& content) {
    write_file(folder.path() / "keys.env", content);
    pool.emplace(folder.path() / "keys.env",
                 [this](const std::string& warning) { warnings.push_back(warning); });
  }

  std::unique_ptr<Provider> provider(const std::string& base_url) {
    options.base_url = base_url;
    return pool->make(model, options);
  }
  ModelReply reply(const ChatServer& server) {
    ProviderResult result = submit_to(*provider(server.base_url())).get();
    if (const auto* failure = std::get_if<ProviderFailure>(&result)) {
      ADD_FAILURE() << failure->message;
      return {};
    }
    return std::get<ModelReply>(std::move(result));
  }
  ProviderFailure failure(const ChatServer& server) {
    return std::get<ProviderFailure>(submit_to(*provider(server.base_url())).get());
  }
  ModelReply reply_to(const ChatResponse& response) { return reply(ChatServer(Script{response})); }
  ProviderFailure failure_of(const ChatResponse& response, std::size_t expected_tries = 1) {
    // A new server may get an earlier one's port, and the pool remembers that one's health.
    use_env_file("");
    const ChatServer server(Script{response});
    ProviderFailure result = failure(server);
    EXPECT_EQ(server.requests().size(), expected_tries) << result.message;
    EXPECT_THAT(result.message, testing::Not(testing::HasSubstr("\n")));
    return result;
  }

  std::string model = "openai-compatible:qwen3:8b";
  ProviderOptions options{.retry = {.max_tries = 3, .first_delay_s = 0}};
  TemporaryFolder folder;
  std::vector<std::string> warnings;
  std::optional<ProviderPool> pool;
};

}  // namespace warpmark
