#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reference/loaded_problem.h"

namespace warpmark {

// Runs the reference on the tensors in one safetensors file, and writes its outputs to another.
// Throws UsageError for a tensor that the problem does not have, or has in another shape.
FileRun run_on_files(const LoadedProblem& problem, const Settings& settings,
                     const std::optional<std::filesystem::path>& tensors_path,
                     const std::filesystem::path& outputs_path);

// Writes inputs.safetensors, which run_on_files accepts, and outputs.safetensors, with `actual`
// and `expected`, in `folder`.
void save_round(const LoadedProblem& problem, const std::filesystem::path& folder,
                const Tensors& inputs, const Weights::Map& weights, const Tensors& actual,
                const Tensors& expected);

}  // namespace warpmark
