#include "tests/python/evaluation.h"

namespace warpmark {
namespace {

TEST_F(PythonEvaluation, RefusesAnEmptyProblem) {
  EXPECT_THROW(worker.describe(problem_from(""), settings), UsageError);
}

}  // namespace
}  // namespace warpmark
