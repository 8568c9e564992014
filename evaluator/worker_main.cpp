// warpmark-worker: the warm parent for C++. It has LibTorch loaded, which takes a third of a
// second. It never opens a device itself.

#include <cstdio>

#include "evaluator/answer/language.h"
#include "evaluator/cpp_answer.h"
#include "reference/compiled_problem.h"

namespace warpmark {
namespace {

class CppSupport final : public LanguageSupport {
 public:
  std::unique_ptr<LoadedProblem> load_problem(const Job& job,
                                              const Builder& builder) const override {
    return std::make_unique<CompiledProblem>(job.problem, builder.compile_problem(job.problem),
                                             job.settings, builder);
  }

  std::variant<std::unique_ptr<PreparedAnswer>, Verdict> compile_answer(
      const Job& job, const ProblemDescription& problem, const Builder& builder,
      const Channel& /*fork_server*/) const override {
    const auto compiled = builder.compile_answer(job.answer, problem, job.gpu.compute_capability);
    if (const auto* failure = std::get_if<Verdict>(&compiled)) return *failure;
    return prepare_cpp_answer(std::get<std::filesystem::path>(compiled), builder);
  }

  std::unique_ptr<LoadedAnswer> open_answer(const Json& setup,
                                            const Channel& /*judge*/) const override {
    return open_cpp_answer(setup);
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
