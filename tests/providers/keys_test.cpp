#include <gmock/gmock.h>

#include "core/errors.h"
#include "tests/providers/provider_fixture.h"

namespace warpmark {
namespace {

using testing::AllOf;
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

TEST_F(Keys, OpenAiCompatiblePrefersItsOwnVariable) {
  setenv("OPENAI_API_KEY", "second\r\n", 1);
  EXPECT_EQ(authorization(), "Bearer second");
  setenv("WARPMARK_API_KEY", "first", 1);
  EXPECT_EQ(authorization(), "Bearer first");
  setenv("WARPMARK_API_KEY", "two\nlines", 1);
  EXPECT_THROW(provider(server.base_url()), UsageError);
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
