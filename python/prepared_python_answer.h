#pragma once

#include "evaluator/answer/language.h"

namespace warpmark {

// LanguageSupport::compile_answer for Python. Only a runner can find an answer's calls of
// load_inline, so where a GPU is at stake, one first loads the answer on the virtual device.
std::variant<std::unique_ptr<PreparedAnswer>, Verdict> prepare_python_answer(
    const Job& job, const ProblemDescription& problem, const Builder& builder,
    const Channel& fork_server);

}  // namespace warpmark
