#pragma once

// The judge of a sent problem is confined, so what it cannot do itself it asks of its supervisor.
// supervisor_services.h is the other end.

#include "compiler/builder.h"
#include "sandbox/processes/channel.h"

namespace warpmark {

// The reply's body is the result. Throws the UsageError that the supervisor met.
Message ask_supervisor(const Channel& supervisor, const std::string& service,
                       const Json& arguments = Json::object());

// The supervisor builds for its own job's GPU, whatever is asked.
class SupervisedBuilder final : public Builder {
 public:
  explicit SupervisedBuilder(const Channel& supervisor) : supervisor_(supervisor) {}

  Built compile_answer(const std::string& source, const ProblemDescription& problem,
                       int compute_capability) const override;
  Built compile_extension(const Extension& extension, int compute_capability) const override;
  std::filesystem::path compile_problem(const ProblemFile& problem) const override;
  std::filesystem::path compile_check_kernels(int compute_capability) const override;
  std::optional<std::string> source_line(const std::filesystem::path& library,
                                         const std::vector<std::uintptr_t>& offsets,
                                         const std::string& file_name) const override;
  std::string remember_plan(const std::string& key,
                            const std::function<std::string()>& plan) const override;

 private:
  Built compile(const std::string& service, const Json& arguments) const;

  const Channel& supervisor_;
};

}  // namespace warpmark
