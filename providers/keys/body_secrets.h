#pragma once

// A run's extra body is stored and published, so a key may stand in it only as "${NAME}".

#include <functional>
#include <string>

#include "core/support/json.h"

namespace warpmark {

// Throws UsageError, which quotes no value, for a field that is named as secrets are and holds
// anything else, or for a text that `is_secret`.
void refuse_secrets(const Json& body, const std::function<bool(const std::string&)>& is_secret);

// Puts the value of each variable in the place of its name.
Json with_variables(Json body, const std::function<std::string(const std::string&)>& value_of);

}  // namespace warpmark
