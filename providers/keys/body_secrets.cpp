#include "providers/keys/body_secrets.h"

#include <fmt/format.h>

#include "core/settings/generation.h"
#include "core/support/errors.h"
#include "core/support/text.h"

namespace warpmark {

void refuse_secrets(const Json& body, const std::function<bool(const std::string&)>& is_secret) {
  const Json redacted = without_secrets(body, /*keeps_names=*/true, /*stand_in=*/"").flatten();
  for (const Json fields = body.flatten(); const auto& [path, value] : fields.items()) {
    if (!value.is_string() || (value == redacted.at(path) && !is_secret(value))) continue;
    throw UsageError(fmt::format(
        R"(the extra body is stored with the run, so its '{}' may not hold a key; write "${{NAME}}" )"
        "there, and set NAME in the environment or in a .env file",
        printable(truncate_text(path.substr(1), 80))));
  }
}

Json with_variables(Json body, const std::function<std::string(const std::string&)>& value_of) {
  if (body.is_structured()) {
    for (Json& part : body) part = with_variables(std::move(part), value_of);
  } else if (const auto name = variable_named_by(body)) {
    return value_of(*name);
  }
  return body;
}

}  // namespace warpmark
