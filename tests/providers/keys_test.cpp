#include <gmock/gmock.h>

#include "core/support/errors.h"
#include "core/support/json.h"
#include "providers/formats/presets.h"
#include "tests/providers/provider_fixture.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class Keys : public ProviderFixture {
 protected:
  std::string authorization() {
    reply(server);
    return server.requests().back().headers["authorization"];
  }

  const ChatServer server{Script{chat_completion("hi")}};
};

TEST_F(Keys, OpenAiCompatibleSendsOnlyItsOwnVariable) {
  setenv("OPENAI_API_KEY", "second", 1);
  EXPECT_EQ(authorization(), "");
  setenv("WARPMARK_API_KEY", "first\r\n", 1);
  EXPECT_EQ(authorization(), "Bearer first");
  setenv("WARPMARK_API_KEY", "two\nlines", 1);
  EXPECT_THROW(provider(server.base_url()), UsageError);
}

TEST(KeyOfAVendor, GoesToThatVendorOrToThisMachine) {
  const auto variables = [](std::string_view name, const std::string& url) {
    return key_variables_for(*std::ranges::find(presets(), name, &Preset::name), url);
  };
  EXPECT_THAT(variables("openai", "https://API.openai.com/v1"), ElementsAre("OPENAI_API_KEY"));
  EXPECT_THAT(variables("openai", "http://localhost:4000"), ElementsAre("OPENAI_API_KEY"));
  EXPECT_THAT(variables("openai-compatible", "https://api.openai.com/v1"),
              ElementsAre("WARPMARK_API_KEY", "OPENAI_API_KEY"));
  for (const char* url : {"https://api.openai.com.invalid/v1", "http://api.openai.com/v1"}) {
    EXPECT_THAT(variables("openai-compatible", url), ElementsAre("WARPMARK_API_KEY"));
    EXPECT_THAT([&] { variables("openai", url); },
                ThrowsMessage<UsageError>(HasSubstr("--api-key-variable OPENAI_API_KEY")));
  }
}

TEST_F(Keys, NoneMayStandInTheExtraBody) {
  setenv("WARPMARK_API_KEY", "hunter2-hunter2", 1);
  for (const char* body :
       {R"({"api_key": "hunter2"})", R"({"headers": [{"Authorization": "Bearer hunter2"}]})",
        R"({"aws_secret_access_key": "hunter2"})", R"({"user": "I am hunter2-hunter2"})"}) {
    options.generation.extra_body = body;
    EXPECT_THAT([&] { provider(server.base_url()); },
                ThrowsMessage<UsageError>(AllOf(HasSubstr("${NAME}"), Not(HasSubstr("hunter2")))))
        << body;
  }
  options.generation.extra_body = R"({"prompt_cache_key": "a", "pad_token": "b", "api_key": null})";
  EXPECT_NO_THROW(provider(server.base_url()));
}

TEST_F(Keys, TheExtraBodyMayNameOne) {
  options.generation.extra_body = R"({"upstream": {"api_key": "${LAB_KEY}"}})";
  EXPECT_THAT([&] { provider(server.base_url()); },
              ThrowsMessage<UsageError>(HasSubstr("needs LAB_KEY")));
  use_env_file("LAB_KEY=hunter2-hunter2");
  const ChatServer echoing{Script{chat_completion("it is hunter2-hunter2")}};
  EXPECT_EQ(reply(echoing).text, "it is [redacted]");
  EXPECT_EQ(Json::parse(echoing.requests().back().body)["upstream"]["api_key"], "hunter2-hunter2");
}

TEST_F(Keys, EachSpellingOfTheFileGivesTheSameKey) {
  using namespace std::string_literals;
  std::string utf16 = "\xFF\xFE";
  for (const char c : "WARPMARK_API_KEY=a#b=\r\n"s) utf16 += {c, '\0'};
  for (const std::string& content : {
           "WARPMARK_API_KEY=a#b="s,
           "\xEF\xBB\xBFWARPMARK_API_KEY=a#b=\r\nOTHER=1\r\n"s,
           "# keys\n\n  export warpmark_Api_key = a#b=  # mine\n"s,
           "WARPMARK_API_KEY=\"a#b=\" # it's \"mine\"\n"s,
           "WARPMARK_API_KEY=old\nWARPMARK_API_KEY='a#b='\n"s,
           "WARPMARK_API_KEY=a#b=\nPEM=\"one\\\"\nWARPMARK_API_KEY=inside\n\"\nEMPTY=\n"s,
           utf16,
       }) {
    use_env_file(content);
    EXPECT_EQ(authorization(), "Bearer a#b=") << content;
  }
  EXPECT_EQ(std::getenv("WARPMARK_API_KEY"), nullptr);
}

TEST_F(Keys, TheEnvironmentWinsUnlessItIsBlank) {
  use_env_file("WARPMARK_API_KEY=file");
  setenv("WARPMARK_API_KEY", "environment", 1);
  EXPECT_EQ(authorization(), "Bearer environment");
  setenv("WARPMARK_API_KEY", "", 1);
  EXPECT_EQ(authorization(), "Bearer file");
}

TEST_F(Keys, AMalformedLineIsNamedAndNotQuoted) {
  for (const std::string line :
       {"hunter2", "KEY hunter2", "KEY: hunter2=", "=hunter2", "KEY=\"hunter2", "KEY='hunter2' x",
        "WARPMARK_API_KEY=“hunter2”"}) {
    EXPECT_THAT(
        [&] {
          use_env_file("A='one\ntwo'\n" + line + "\n");
          provider(server.base_url());
        },
        ThrowsMessage<UsageError>(AllOf(HasSubstr("keys.env line 3: "), Not(HasSubstr("hunter2")))))
        << line;
  }
  EXPECT_THROW(ProviderPool(folder.path() / "absent.env", {}), UsageError);
}

TEST_F(Keys, NoProviderBorrowsAnothersKey) {
  use_env_file("WARPMARK_API_KEY=a\nOPENAI_API_KEY=b\n");
  for (const char* name : {"anthropic", "gemini", "deepseek", "openrouter", "together"}) {
    model = name + std::string(":m");
    EXPECT_THAT([&] { provider(server.base_url()); },
                ThrowsMessage<UsageError>(AllOf(HasSubstr("needs a key"), Not(HasSubstr("mean")))));
  }
  EXPECT_THAT(server.requests(), testing::IsEmpty());
  model = "vllm:m";
  EXPECT_EQ(authorization(), "");
}

TEST_F(Keys, AMisspeltNameIsPointedOut) {
  use_env_file("HOME=x\nANTROPIC_API_KEY=a\nWARPMARK_APIKEY=b\n");
  EXPECT_EQ(authorization(), "");
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("line 3 sets WARPMARK_APIKEY")));
  model = "anthropic:m";
  EXPECT_THAT([&] { provider(server.base_url()); },
              ThrowsMessage<UsageError>(
                  HasSubstr("line 2 sets ANTROPIC_API_KEY; did you mean ANTHROPIC_API_KEY?")));
}

TEST_F(Keys, ANamedVariableIsTheOnlyOneRead) {
  use_env_file("WARPMARK_API_KEY=usual\nLAB_KEY=named\n");
  options.api_key_variable = "LAB_KEY";
  EXPECT_EQ(authorization(), "Bearer named");
  options.api_key_variable = "UNSET_LAB_SECRET";
  EXPECT_THROW(provider(server.base_url()), UsageError);
}

TEST_F(Keys, TheDefaultFileIsInTheWorkingFolderAndMayBeAFolder) {
  const auto working_folder = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  std::filesystem::create_directory(".env");
  pool.emplace("", nullptr);
  EXPECT_EQ(authorization(), "");
  std::filesystem::remove(".env");
  write_file(".env", "WARPMARK_API_KEY=here");
  pool.emplace("", nullptr);
  EXPECT_EQ(authorization(), "Bearer here");
  std::filesystem::current_path(working_folder);
}

}  // namespace
}  // namespace warpmark
