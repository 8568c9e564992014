#include <gmock/gmock.h>

#include "compiler/compiler.h"
#include "core/support/errors.h"
#include "core/support/locations.h"
#include "reference/compiled_problem.h"
#include "reference/description.h"
#include "reference/round_plan.h"

namespace warpmark {
namespace {

const Settings on_a_card{.device = "cuda:0", .size = Size::full};

// CUDA sees 81,079 MiB of an H100's "80 GB".
TEST(MemoryNeeds, EveryBuiltInProblemFitsAnH100) {
  const Compiler compiler(cache_folder());
  for (const ProblemFile& file : Catalog::built_in().select("all")) {
    const ProblemDescription problem =
        CompiledProblem(file, compiler.compile_problem(file), on_a_card, compiler).describe();
    EXPECT_NO_THROW(
        check_fits(file.id, problem, on_a_card, {.memory_bytes = std::int64_t{79} << 30}))
        << file.id;
  }
}

TEST(MemoryNeeds, IncludeTheContextsOfTheJudgeAndARunner) {
  const TensorDescription gib{"x", {1 << 28}, "float32"};
  const ProblemDescription problem{.inputs = {gib}, .outputs = {gib}, .working_bytes = 0x1p30};
  EXPECT_EQ(tensor_bytes_needed(problem, on_a_card), 8 * 0x1p30);
  EXPECT_THAT(
      [&] { check_fits("own", problem, on_a_card, {.memory_bytes = std::int64_t{9} << 30}); },
      testing::ThrowsMessage<UsageError>(testing::HasSubstr("needs about 9.5 GiB")));
}

TEST(RoundPlan, IsTheSameWithACache) {
  ProblemDescription problem{.inputs = {{"x", {1 << 16}, "float32"}},
                             .outputs = {{"output", {}, "float32"}}};
  const auto plain = round_plan({}, problem);
  EXPECT_NE(plain, round_plan({}));
  problem.outputs.push_back({"self.kv after the call", {900}, "float32"});
  EXPECT_EQ(round_plan({}, problem), plain);
}

TEST(OperandBytes, ACacheIsNotCountedAsWorkThatAnAnswerMustDo) {
  const ProblemDescription problem{.inputs = {{"x", {10}, "float32"}, {"cache", {900}, "float32"}},
                                   .weights = {{"kv", {900}, "float32"}},
                                   .outputs = {{"output", {5}, "float32"},
                                               {"cache after the call", {900}, "float32"},
                                               {"self.kv after the call", {900}, "float32"}}};
  EXPECT_EQ(operand_bytes(problem), 4 * (10 + 5));
}

}  // namespace
}  // namespace warpmark
