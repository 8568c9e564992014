#pragma once

// An answer that is one CUDA C++ file, compiled before any runner starts.

#include <filesystem>
#include <memory>

#include "compiler/builder.h"
#include "evaluator/answer/loaded_answer.h"
#include "evaluator/answer/prepared_answer.h"

namespace warpmark {

// `folder` is from the builder's compile_answer.
std::unique_ptr<PreparedAnswer> prepare_cpp_answer(std::filesystem::path folder,
                                                   const Builder& builder);

std::unique_ptr<LoadedAnswer> open_cpp_answer(const Json& setup);

}  // namespace warpmark
