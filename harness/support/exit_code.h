#pragma once

namespace warpmark {

enum class ExitCode { done = 0, not_correct = 1, bad_usage = 2, incomplete = 3 };

}  // namespace warpmark
