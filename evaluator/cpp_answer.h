#pragma once

// An answer that is one CUDA C++ file, compiled before any runner starts.

#include <filesystem>
#include <memory>

#include "evaluator/loaded_answer.h"
#include "evaluator/prepared_answer.h"

namespace warpmark {

// `folder` is from Compiler::compile_answer.
std::unique_ptr<PreparedAnswer> prepare_cpp_answer(std::filesystem::path folder);

std::unique_ptr<LoadedAnswer> open_cpp_answer(const Json& setup);

}  // namespace warpmark
