#pragma once

// The verdict under the size `probed`, put together from cases. A case is one set of dimensions, at
// which an answer's values are checked or it is probed.
//
// Values are checked at the small size, and all else by a probe at the full one. A size that the
// user or the prompt named is binding; the small one may otherwise be swapped for another.

#include <functional>

#include "core/problem/problem_description.h"
#include "core/settings/settings.h"
#include "core/verdict/verdict.h"

namespace warpmark {

// For one problem and answer. Their settings have the size `small` or `full`. Each throws
// UsageError where the problem cannot take them.
struct CaseJudges {
  std::function<ProblemDescription(const Settings&)> describe;
  // `keeps_failure` asks for the tensors of a round that fails.
  std::function<Verdict(const Settings&, bool keeps_failure)> check;
  std::function<Verdict(const Settings&)> probe;
};

struct CaseOptions {
  bool is_small_size_binding = false;
  bool keeps_failure = false;
  // Its text is run before it is compiled, so whether it compiles may depend on the size.
  bool is_python = false;
};

Verdict judge_cases(const CaseJudges& judges, const Settings& settings, const CaseOptions& options);

// A card names no line. So where an answer has faulted or mismatched on one, this adds what the
// virtual device finds to the message. The status stays as it is.
void explain_on_virtual_device(Verdict& verdict, const CaseJudges& judges, Settings settings,
                               CaseOptions options);

}  // namespace warpmark
