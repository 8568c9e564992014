#pragma once

#include "evaluator/answer/language.h"

namespace warpmark {

// LanguageSupport::open_answer for Python. The work is done by warpmark_host.answer.
std::unique_ptr<LoadedAnswer> open_python_answer(const Json& setup, const Channel& judge);

}  // namespace warpmark
