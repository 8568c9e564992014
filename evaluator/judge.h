#pragma once

#include <filesystem>

#include "core/settings.h"
#include "core/verdict.h"
#include "evaluator/prepared_answer.h"
#include "reference/loaded_problem.h"
#include "sandbox/channel.h"

namespace warpmark {

// Checks and times a compiled answer, whose code runs only in runners from `fork_server`. Opens
// the device. A failure that is not the answer's is thrown. The tensors of a round that fails
// are saved in `failure_folder`, unless that is empty.
Verdict judge_answer(const LoadedProblem& problem, const ProblemDescription& description,
                     PreparedAnswer& answer, const Settings& settings, const Channel& fork_server,
                     const std::filesystem::path& failure_folder);

}  // namespace warpmark
