#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/support/json.h"
#include "core/verdict/kernel_resources.h"
#include "core/verdict/verdict.h"

namespace warpmark {

// The judge's side of an answer: what runners load, and what they may ask for. Nothing here runs
// the answer's code.
class PreparedAnswer {
 public:
  virtual ~PreparedAnswer() = default;

  // For LanguageSupport::open_answer. Its `folder` is the one that the runner may read.
  virtual Json runner_setup() const = 0;

  // The reply to an untrusted request, or the verdict that ends the trial. Its time is not the
  // answer's. Nothing if the request is malformed.
  virtual std::optional<std::variant<Json, Verdict>> serve(const Json& /*request*/) {
    return std::nullopt;
  }

  // Asked now and then while a runner works, for limits that only the judge can see.
  virtual std::optional<Verdict> find_excess() const { return std::nullopt; }

  virtual ResourcesByKernel kernels() const = 0;

  // "answer.cu:12" for a call stack in `library`, whose path is as a runner reported it.
  virtual std::optional<std::string> source_line(
      const std::string& library, const std::vector<std::uintptr_t>& offsets) const = 0;

  // Has the last word, once the runners and the device are gone.
  virtual Verdict conclude(Verdict verdict) = 0;
};

}  // namespace warpmark
