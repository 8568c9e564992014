#pragma once

#include <memory>
#include <variant>

#include "compiler/builder.h"
#include "evaluator/answer/loaded_answer.h"
#include "evaluator/answer/prepared_answer.h"
#include "evaluator/protocol/job.h"
#include "reference/loaded_problem.h"
#include "sandbox/processes/channel.h"

namespace warpmark {

// How problems and answers are loaded. Everything after loading is the same for every language.
class LanguageSupport {
 public:
  virtual ~LanguageSupport() = default;

  // First of all in each judge and runner.
  virtual void after_fork() const {}

  // In the judge of a sent problem, before it is confined: what it must still read, and whether it
  // starts processes.
  virtual Confinement prepare_for_confinement(const Job& /*job*/,
                                              const std::filesystem::path& /*scratch*/) const {
    return {};
  }

  // In the judge. Throws UsageError for a faulty problem.
  virtual std::unique_ptr<LoadedProblem> load_problem(const Job& job,
                                                      const Builder& builder) const = 0;

  // In the judge, before it takes the device: what runners load, or why there is nothing. The
  // arguments must outlive the result.
  virtual std::variant<std::unique_ptr<PreparedAnswer>, Verdict> compile_answer(
      const Job& job, const ProblemDescription& problem, const Builder& builder,
      const Channel& fork_server) const = 0;

  // In a runner. `setup` is from PreparedAnswer::runner_setup.
  virtual std::unique_ptr<LoadedAnswer> open_answer(const Json& setup,
                                                    const Channel& judge) const = 0;
};

// The life of a worker: forks a judge for each job, and the runners that judges ask for.
void serve_as_worker(const LanguageSupport& language);

}  // namespace warpmark
