#include "evaluator/cpp_answer.h"

#include <dlfcn.h>

#include "compiler/toolchain/artifacts.h"
#include "compiler/toolchain/manifest.h"
#include "core/support/files.h"
#include "device/runtime/answer_runtime.h"
#include "evaluator/answer/load_error.h"
#include "evaluator/runner/runner.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

class PreparedCppAnswer final : public PreparedAnswer {
 public:
  PreparedCppAnswer(fs::path folder, const Builder& builder)
      : folder_(std::move(folder)), builder_(builder) {}

  Json runner_setup() const override { return {{"folder", folder_}}; }

  ResourcesByKernel kernels() const override { return read_manifest(folder_).kernels; }

  std::optional<std::string> source_line(
      const std::string& /*library*/, const std::vector<std::uintptr_t>& offsets) const override {
    return builder_.source_line(folder_ / artifact::host_library, offsets, artifact::source);
  }

  Verdict conclude(Verdict verdict) override {
    verdict.loading = {.nvcc_reason = read_manifest(folder_).nvcc_reason};
    return verdict;
  }

 private:
  fs::path folder_;
  const Builder& builder_;
};

class LoadedCppAnswer final : public LoadedAnswer {
 public:
  explicit LoadedCppAnswer(fs::path folder) : folder_(std::move(folder)) {}

  void start(AnswerRuntime& runtime, std::uint64_t /*weights_seed*/) override {
    runtime_ = &runtime;
    manifest_ = read_manifest(folder_);
  }

  void take_weights(const Weights::Map& weights) override { weights_ = Weights(weights); }

  std::optional<Verdict> load() override {
    const fs::path path = folder_ / artifact::host_library;
    if (const auto error = runtime_->add_image({path, manifest_.device_names, manifest_.kernels},
                                               read_file(folder_ / artifact::cubin),
                                               read_file(folder_ / artifact::ptx))) {
      return verdict_of(*error);
    }
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      return Verdict{Status::compile_error, "the answer " + describe_load_error(dlerror(), path)};
    }
    forward_ = reinterpret_cast<ForwardFunction*>(dlsym(library, "warpmark_forward"));
    if (forward_ == nullptr) return Verdict{Status::compile_error, "the answer has no forward"};
    return std::nullopt;
  }

  std::optional<Verdict> take_inputs(Tensors inputs, bool /*skips_launches*/) override {
    inputs_ = std::move(inputs);
    return std::nullopt;
  }

  std::optional<Verdict> forward(Tensors& outputs) override {
    forward_(inputs_, weights_, outputs);
    return std::nullopt;
  }

 private:
  fs::path folder_;
  Manifest manifest_;
  AnswerRuntime* runtime_ = nullptr;
  Weights weights_;
  Tensors inputs_;
  ForwardFunction* forward_ = nullptr;
};

}  // namespace

std::unique_ptr<PreparedAnswer> prepare_cpp_answer(fs::path folder, const Builder& builder) {
  return std::make_unique<PreparedCppAnswer>(std::move(folder), builder);
}

std::unique_ptr<LoadedAnswer> open_cpp_answer(const Json& setup) {
  return std::make_unique<LoadedCppAnswer>(setup.at("folder").get<std::string>());
}

}  // namespace warpmark
