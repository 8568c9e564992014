#include <gmock/gmock.h>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "results/store/store.h"
#include "tests/results/test_store.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::Not;

RunSpec run_of(const std::string& name, const std::string& model) {
  return {.name = name,
          .model = model,
          .device_info = {"virtual", {.name = "H100"}},
          .problems = {{"1/19", 1, "relu", "source"}},
          .sweep = name.substr(0, name.find('/'))};
}

class SweepStore : public testing::Test {
 protected:
  // Checks that check_sweep and open_sweep agree, and that no run was added.
  std::string refusal(const std::vector<RunSpec>& specs) {
    const std::size_t runs = store.runs().size();
    std::string message;
    try {
      TestStore(path, Store::Access::read_only).check_sweep(specs);
    } catch (const UsageError& error) {
      message = error.what();
    }
    EXPECT_THAT([&] { store.open_sweep(specs); },
                testing::ThrowsMessage<UsageError>(testing::StrEq(message)));
    EXPECT_EQ(store.runs().size(), runs);
    return message;
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "results.db";
  TestStore store{path};
  RunSpec a = run_of("s/a", "p:a");
  RunSpec b = run_of("s/b", "p:b");
};

TEST_F(SweepStore, ResumesInTheOrderAskedAndFindsRunsByEitherName) {
  store.check_sweep({a, b});
  EXPECT_TRUE(store.runs().empty());
  const auto first = store.open_sweep({a, b});
  EXPECT_EQ(store.open_sweep({b, a}).at(0).id, first.at(1).id);
  EXPECT_EQ(store.find_runs("s").size(), 2U);
  EXPECT_EQ(store.find_runs("s/b").at(0).spec, b);
  EXPECT_TRUE(store.find_runs("s/").empty());
}

TEST_F(SweepStore, NamesAnAddedModelAndNotTheRenamingThatFollows) {
  store.open_run(run_of("s", "p:a"));
  EXPECT_THAT(refusal({a, b}), HasSubstr("run 's' was started differently (models added: p:b);"));
  a.samples = b.samples = 2;
  EXPECT_THAT(refusal({a, b}), HasSubstr("(models added: p:b; samples was 1, now 2);"));
  EXPECT_THAT(refusal({run_of("s", "p:b")}), HasSubstr(R"((model was "p:a", now "p:b"))"));
}

TEST_F(SweepStore, NamesPromptsAndFeedbackModes) {
  a.refinement = {3, Feedback::none};
  b.refinement = {3, Feedback::profile};
  b.model = a.model;
  store.open_sweep({a, b});
  a.name = "s";
  EXPECT_THAT(refusal({a}), HasSubstr("(feedback modes removed: profile);"));
  a.prompt.name = "few-shot";
  EXPECT_THAT(refusal({a}), HasSubstr("prompts added: few-shot; prompts removed: one-shot"));
}

TEST_F(SweepStore, NamesTheRunsWhenOnlyLabelsDiffer) {
  store.open_sweep({a, b});
  RunSpec hot = run_of("s/hot", a.model);
  hot.generation.temperature = 2;
  EXPECT_THAT(refusal({a, b, hot}), HasSubstr("(runs added: s/hot);"));
  b.name = "s/c";
  EXPECT_THAT(refusal({a, b}), HasSubstr("(runs added: s/c; runs removed: s/b);"));
}

TEST_F(SweepStore, SaysACommonChangeOnceAndWhereAnyOtherIs) {
  store.open_sweep({a, b});
  a.refinement.turns = b.refinement.turns = 2;
  b.generation.top_p = 0.5;
  a.prompt.user_template = "edited";
  EXPECT_THAT(refusal({a, b}), HasSubstr("(the template of the prompt one-shot changed in s/a; "
                                         "top_p was unset, now 0.5 in s/b; turns was 1, now 2);"));
}

TEST_F(SweepStore, RefusesANameThatIsTaken) {
  store.open_sweep({a, b});
  RunSpec alone = a;
  alone.sweep = "";
  EXPECT_THAT(refusal({alone}), HasSubstr("'s/a' is taken by the sweep 's'"));
  alone.name = "t/a";
  store.open_run(alone);
  EXPECT_THAT(refusal({run_of("t/b", "p:b"), run_of("t/a", "p:a")}), HasSubstr("'t/a' is taken"));
  EXPECT_THAT(refusal({run_of("u/a", "p:a"), run_of("u/a", "p:b")}), HasSubstr("two runs"));
}

TEST_F(SweepStore, GivenPricesReplaceTheStoredOnes) {
  a.prices = {1, 2};
  store.open_run(a);
  a.prices = {3, 4, 0.5};
  EXPECT_EQ(store.open_run(a).spec.prices, a.prices);
  EXPECT_EQ(store.open_run(run_of(a.name, a.model)).spec.prices, a.prices);
}

TEST_F(SweepStore, ARunTakesOnADeviceOnceAndRemembersThePromptedGpu) {
  RunSpec generating = a;
  generating.has_device = false;
  RunSpec for_another_gpu = generating;
  for_another_gpu.settings.gpu = for_another_gpu.device_info.gpu.name = "L40S";
  RunSpec judging = a;
  judging.settings.device = "cuda:1";
  judging.device_info = {"cuda:1", {.name = "NVIDIA H200"}};
  const auto names_both_gpus = HasSubstr(R"((GPU name was "H100", now "L40S"))");

  store.open_run(generating);
  EXPECT_THAT(refusal({for_another_gpu}), names_both_gpus);
  RunSpec resized = judging;
  resized.settings.size = Size::full;
  EXPECT_THAT(refusal({resized}), testing::AllOf(HasSubstr("size was"), Not(HasSubstr("GPU"))));
  EXPECT_EQ(store.runs().at(0).spec, generating);

  RunSpec bound = judging;
  bound.prompted_gpu = "H100";
  for (const RunSpec& spec : {judging, generating, judging})
    EXPECT_EQ(store.open_run(spec).spec, bound);
  EXPECT_THAT(refusal({for_another_gpu}), names_both_gpus);
  EXPECT_THAT(refusal({a}), HasSubstr(R"(device was "cuda:1", now "virtual")"));
}

}  // namespace
}  // namespace warpmark
