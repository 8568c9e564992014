#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <variant>

#include "compiler/builder.h"
#include "compiler/plan/extension.h"
#include "core/support/json.h"

namespace warpmark {

// Compiles what the runners of one answer pass to load_inline, and puts the artifacts below the
// answer's folder. The rest of the cache, which holds other answers, stays out of their reach.
class ExtensionService {
 public:
  ExtensionService(const Builder& builder, int compute_capability,
                   std::filesystem::path answer_folder);

  // {folder}, or {error} for a mistake that the answer may catch. A verdict ends the trial.
  std::variant<Json, Verdict> serve(const Extension& extension);

  // Of the extensions that have compiled so far.
  std::vector<std::filesystem::path> folders() const;
  // Of those that have not, in order.
  const std::vector<Verdict>& failures() const { return failures_; }
  const std::string& nvcc_reason() const { return nvcc_reason_; }

 private:
  std::variant<Json, Verdict> compile(const Extension& extension);

  const Builder& builder_;
  int compute_capability_;
  std::filesystem::path answer_folder_;
  // By the hash of the request.
  std::map<std::string, Json> replies_;
  std::vector<Verdict> failures_;
  std::string nvcc_reason_;
};

}  // namespace warpmark
