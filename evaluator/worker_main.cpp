// warpmark-worker: the warm parent for C++. It has LibTorch loaded, which takes a third of a
// second. It never opens a device itself.

#include <cstdio>

#include "evaluator/language.h"
#include "reference/compiled_problem.h"

namespace warpmark {
namespace {

class CppSupport final : public LanguageSupport {
 public:
  std::unique_ptr<LoadedProblem> load_problem(const Job& job,
                                              const Compiler& compiler) const override {
    return std::make_unique<CompiledProblem>(job.problem, compiler.compile_problem(job.problem),
                                             job.settings);
  }

  std::variant<std::filesystem::path, Verdict> compile_answer(
      const Job& job, const ProblemDescription& problem, const Compiler& compiler,
      const Channel& /*fork_server*/) const override {
    return compiler.compile_answer(job.answer, problem, job.gpu.compute_capability);
  }
};

}  // namespace
}  // namespace warpmark

int main() {
  try {
    warpmark::serve_as_worker(warpmark::CppSupport());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
