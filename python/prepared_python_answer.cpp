#include "python/prepared_python_answer.h"

#include <fmt/format.h>

#include "compiler/plan/build_plan.h"
#include "compiler/toolchain/artifacts.h"
#include "compiler/toolchain/cache.h"
#include "compiler/toolchain/manifest.h"
#include "core/support/hash.h"
#include "core/support/lists.h"
#include "core/support/text.h"
#include "evaluator/judge/runner_handle.h"
#include "python/extension_service.h"
#include "sandbox/folders/scratch_folder.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

constexpr double inspection_timeout_s = 30;
constexpr std::size_t max_remark_bytes = 500;
constexpr FolderLimits scratch_limits{.max_bytes = 1 << 30, .max_files = 10000};

fs::path folder_for(const Job& job) {
  return Cache(job.cache_folder)
      .find_or_build("python", sha256(job.answer), [](const fs::path&) { return true; })
      .value();
}

class PreparedPythonAnswer final : public PreparedAnswer {
 public:
  PreparedPythonAnswer(const Job& job, const ProblemDescription& problem, const Builder& builder,
                       const Channel& fork_server)
      : job_(job),
        problem_(problem),
        builder_(builder),
        fork_server_(fork_server),
        folder_(folder_for(job)),
        extensions_(builder, job.gpu.compute_capability, folder_),
        scratch_(job.cache_folder) {}

  // Compiles the extensions that loading asks for. Any failure that a GPU would not repeat is left
  // for the trial to find.
  std::optional<Verdict> discover() {
    const auto reply = inspect();
    if (final_verdict_) return final_verdict_;
    if (const auto* failure = std::get_if<Verdict>(&reply)) {
      return failure->status == Status::compile_error ? std::optional(*failure) : std::nullopt;
    }
    const Json& found = std::get<Json>(reply);
    runs_compilers_ = cuda_index(job_.settings.device) && found.contains("uses_dsl");
    return std::nullopt;
  }

  Json runner_setup() const override {
    return {{"folder", folder_},
            {"scratch", scratch_.path()},
            {"runs_compilers", runs_compilers_},
            {"protocol", job_.settings.protocol},
            {"precision", job_.settings.precision},
            {"source", job_.answer},
            {"problem", problem_}};
  }

  std::optional<std::variant<Json, Verdict>> serve(const Json& request) override {
    Extension extension;
    try {
      extension = request;
    } catch (const Json::exception&) {
      return std::nullopt;
    }
    auto reply = extensions_.serve(extension);
    if (const auto* verdict = std::get_if<Verdict>(&reply)) final_verdict_ = *verdict;
    return reply;
  }

  std::optional<Verdict> find_excess() const override {
    const auto excess = warpmark::find_excess(scratch_.path(), scratch_limits);
    if (!excess) return std::nullopt;
    return Verdict{Status::runtime_error, "the answer was ended for " + *excess};
  }

  ResourcesByKernel kernels() const override {
    ResourcesByKernel kernels;
    for (const fs::path& folder : extensions_.folders()) {
      kernels.merge(read_manifest(folder).kernels);
    }
    return kernels;
  }

  std::optional<std::string> source_line(
      const std::string& library, const std::vector<std::uintptr_t>& offsets) const override {
    for (const fs::path& folder : extensions_.folders()) {
      if (folder / artifact::host_library == library) {
        return builder_.source_line(library, offsets, artifact::source);
      }
    }
    return std::nullopt;
  }

  Verdict conclude(Verdict verdict) override {
    verdict.loading.nvcc_reason = extensions_.nvcc_reason();
    verdict.message = as_the_answer_knows_it(verdict.message);
    verdict.printed = as_the_answer_knows_it(verdict.printed);
    for (Finding& warning : verdict.findings) {
      warning.text = as_the_answer_knows_it(warning.text);
      if (warning.file == artifact::source) warning.file = cuda_sources_name;
    }
    const std::vector<Verdict>& failures = extensions_.failures();
    if (failures.empty()) return verdict;
    if (verdict.status == Status::compile_error) {
      // Unless the answer caught that error, and failed for another.
      if (verdict.message.find(first_line(failures.back().message)) != std::string::npos) {
        append(verdict.findings, failures.back().findings);
      }
      return verdict;
    }
    const std::string remark = "an extension did not compile, and the answer went on: " +
                               truncate_text(failures.front().message, max_remark_bytes);
    if (verdict.status == Status::correct) {
      verdict.findings.push_back({.text = remark});
    } else {
      verdict.message += "\nBefore that, " + remark;
    }
    return verdict;
  }

 private:
  std::variant<Json, Verdict> inspect() {
    // A real GPU's name is none that the virtual device knows, but the answer may ask about it.
    const Settings settings{.protocol = job_.settings.protocol,
                            .precision = job_.settings.precision};
    TimeBudget budget{.limit = {inspection_timeout_s, inspection_timeout_s}};
    Remarks ignored;
    RunnerHandle runner(fork_server_, settings, *this, budget, ignored);
    runner.start();
    return runner.inspect({{"gpu", job_.gpu}});
  }

  std::string as_the_answer_knows_it(std::string text) const {
    text = replace_all(text, scratch_.path().string(), ".");
    text = replace_all(text, folder_.string(), ".");
    return replace_all(text, fmt::format("{}:", artifact::source), "cuda_sources:");
  }

  const Job& job_;
  const ProblemDescription& problem_;
  const Builder& builder_;
  const Channel& fork_server_;
  fs::path folder_;
  ExtensionService extensions_;
  ScratchFolder scratch_;
  bool runs_compilers_ = false;
  // From compiling, and so the same on every device.
  std::optional<Verdict> final_verdict_;
};

}  // namespace

std::variant<std::unique_ptr<PreparedAnswer>, Verdict> prepare_python_answer(
    const Job& job, const ProblemDescription& problem, const Builder& builder,
    const Channel& fork_server) {
  auto answer = std::make_unique<PreparedPythonAnswer>(job, problem, builder, fork_server);
  if (job.is<task::Compile>() || cuda_index(job.settings.device)) {
    if (auto failure = answer->discover()) return answer->conclude(std::move(*failure));
  }
  return answer;
}

}  // namespace warpmark
