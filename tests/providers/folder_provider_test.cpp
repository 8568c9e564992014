#include <gmock/gmock.h>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "providers/extract/extract.h"
#include "providers/provider.h"
#include "tests/providers/provider_fixture.h"
#include "tests/support/files.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

class FolderProvider : public testing::Test {
 protected:
  void add(const std::string& name, const std::string& content) const {
    write_with_folders(folder.path() / name, content);
  }
  ProviderResult ask(const ModelRequest& request) const {
    ProviderPool pool({}, {});
    return submit_to(*pool.make("dir:" + folder.path().string(), {}), request).get();
  }
  ModelReply reply(const ModelRequest& request) const { return std::get<ModelReply>(ask(request)); }

  TemporaryFolder folder;
};

TEST_F(FolderProvider, GivesAnswersInTheProblemsLanguageAlone) {
  for (const char* name :
       {"level_2_problem_4_sample_1_kernel.py", "level2/4_a.py", "level2/5.cu", "op.py"}) {
    add(name, name);
  }
  const auto in_python = [&](ModelRequest request) {
    request.language = Language::python;
    return reply(request).text;
  };
  EXPECT_EQ(in_python({"2/4", 2, 4, 0}), "level2/4_a.py");
  EXPECT_EQ(in_python({"2/4", 2, 4, 1}), "level_2_problem_4_sample_1_kernel.py");
  EXPECT_THAT(in_python({"2/4", 2, 4, 2}), HasSubstr("level_2_problem_4_sample_2_kernel.py"));
  EXPECT_EQ(in_python({"op"}), "op.py");
  EXPECT_THAT(in_python({"2/5", 2, 5, 0}), HasSubstr("in Python, so 5.cu is no answer"));
  EXPECT_THAT(reply({"2/4", 2, 4, 0}).text, HasSubstr("without --kernelbench"));
  EXPECT_EQ(reply({"2/4", 2, 4, 1}).finish_reason, finish_reasons::no_file);
}

TEST_F(FolderProvider, GivesAProblemsFilesAsSamplesInNameOrder) {
  for (const char* name : {"40.txt", "040_b.md", "040.cu", "400.cu", "004.cu", "040.cu.bak"}) {
    add(std::string("level2/") + name, name);
  }
  add("level1/040.cu", "another level");
  EXPECT_EQ(reply({"2/40", 2, 40, 0}).text, "040.cu");
  EXPECT_EQ(reply({"2/40", 2, 40, 1}).text, "040_b.md");
  EXPECT_EQ(reply({"2/40", 2, 40, 2}).text, "40.txt");
  EXPECT_EQ(reply({"2/40", 2, 40, 2, "", /*turn=*/5}).text, "40.txt");
  EXPECT_EQ(reply({"2/40", 2, 40, 3}).finish_reason, finish_reasons::no_file);
}

TEST_F(FolderProvider, FindsAnOwnProblemByItsId) {
  add("my_op.cu", "\xEF\xBB\xBFone\r\ntwo");
  EXPECT_EQ(reply({"my_op"}).text, "one\ntwo");
  EXPECT_EQ(reply({.problem_id = "my_op", .sample = 1}).finish_reason, finish_reasons::no_file);
}

TEST_F(FolderProvider, AMissingFileIsNoAnswerAndIsNamed) {
  const ModelReply missing = reply({"3/4", 3, 4});
  const Extraction extraction = extract_answer(missing.text, missing.finish_reason);
  EXPECT_EQ(extraction.code, std::nullopt);
  EXPECT_THAT(extraction.reason, HasSubstr("level3/004*.cu"));
}

TEST_F(FolderProvider, AnUnreadableFileFailsThatRequestOnly) {
  add("level1/001.cu", "\xFF\xFEodd");
  const auto failure = std::get<ProviderFailure>(ask({"1/1", 1, 1}));
  EXPECT_THAT(failure.message, HasSubstr("001.cu"));
  EXPECT_FALSE(failure.stops_run);
}

TEST_F(FolderProvider, RefusesAMissingFolder) {
  ProviderPool pool({}, {});
  EXPECT_THROW(pool.make("dir:" + (folder.path() / "absent").string(), {}), UsageError);
}

}  // namespace
}  // namespace warpmark
