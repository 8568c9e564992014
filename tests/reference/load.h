#pragma once

#include "compiler/compiler.h"
#include "core/locations.h"
#include "reference/compiled_problem.h"

namespace warpmark {

inline CompiledProblem load_problem(const std::string& id, const Settings& settings = {}) {
  const ProblemFile file = Catalog::built_in().find(id);
  return {file, Compiler(cache_folder()).compile_problem(file), settings};
}

}  // namespace warpmark
