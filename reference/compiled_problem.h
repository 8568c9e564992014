#pragma once

#include "compiler/builder.h"
#include "reference/call_stack.h"
#include "reference/loaded_problem.h"

namespace warpmark {

// A problem in C++, whose reference is a torch::nn::Module.
class CompiledProblem final : public LoadedProblem {
 public:
  // Dimensions in `settings` that the problem does not have are ignored. `builder` has compiled the
  // library, and must outlive this.
  CompiledProblem(const ProblemFile& file, std::filesystem::path library, const Settings& settings,
                  const Builder& builder);

  const Problem& declaration() const override { return declaration_; }
  ProblemDescription describe() const override;
  std::vector<OperatorWork> operators() const override;
  Reference instantiate(const Weights::Map& weights, std::uint64_t seed) const override;
  void run_own_code(const std::function<void()>& action) const override;
  std::string place_of_non_finite(const std::function<void()>& action) const override;

 private:
  // " at gate.cpp:12", or nothing if the stack has no line of the problem's file.
  std::string place_of(const CallStack& stack) const;

  const Builder& builder_;
  std::string file_name_;
  std::filesystem::path library_;
  std::map<std::string, std::int64_t> dims_;
  Problem declaration_;
  ForwardFunction* forward_ = nullptr;
};

}  // namespace warpmark
