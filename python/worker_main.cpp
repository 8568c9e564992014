// warpmark-python-worker: the warm parent for Python, since importing PyTorch takes two seconds.

#include <cstdio>

#include "evaluator/language.h"
#include "python/interpreter.h"
#include "python/python_problem.h"

namespace warpmark {
namespace {

class PythonSupport final : public LanguageSupport {
 public:
  void after_fork() const override { PyOS_AfterFork_Child(); }

  std::unique_ptr<LoadedProblem> load_problem(const Job& job,
                                              const Compiler& compiler) const override {
    return load_python_problem(job, compiler);
  }

  std::variant<std::filesystem::path, Verdict> compile_answer(
      const Job& /*job*/, const ProblemDescription& /*problem*/, const Compiler& /*compiler*/,
      const Channel& /*fork_server*/) const override {
    return Verdict{Status::unsupported, "Python answers cannot be loaded"};
  }
};

}  // namespace
}  // namespace warpmark

int main() {
  try {
    warpmark::start_interpreter();
    // It runs no Python from here on, so it stays ready to fork.
    PyOS_BeforeFork();
    warpmark::serve_as_worker(warpmark::PythonSupport());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
