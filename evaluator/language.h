#pragma once

#include <filesystem>
#include <memory>
#include <variant>

#include "compiler/compiler.h"
#include "reference/loaded_problem.h"
#include "sandbox/channel.h"
#include "sandbox/jobs.h"

namespace warpmark {

// How problems and answers are loaded. Everything after loading is the same for every language.
class LanguageSupport {
 public:
  virtual ~LanguageSupport() = default;

  // First of all in each judge and runner.
  virtual void after_fork() const {}

  // In the judge. Throws UsageError for a faulty problem.
  virtual std::unique_ptr<LoadedProblem> load_problem(const Job& job,
                                                      const Compiler& compiler) const = 0;

  // In the judge, before it takes the device: the folder that runners load, or why there is none.
  virtual std::variant<std::filesystem::path, Verdict> compile_answer(
      const Job& job, const ProblemDescription& problem, const Compiler& compiler,
      const Channel& fork_server) const = 0;
};

// The life of a worker: forks a judge for each job, and the runners that judges ask for.
void serve_as_worker(const LanguageSupport& language);

}  // namespace warpmark
