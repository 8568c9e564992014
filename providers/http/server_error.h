#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "providers/http/http.h"

namespace warpmark {

// Why one try of a request gave no reply.
struct ServerError {
  enum class Kind {
    // Nothing was sent.
    unreachable,
    // The server takes no more for now, whatever the request.
    busy,
    // The same request may succeed later.
    transient,
    stalled,
    // Gemini words this like a limit for each minute, and may still name a short wait.
    daily_quota,
    // These three are the reply, and no failure to get one.
    context_overflow,
    refused,
    cut_off,
    // This request will not succeed; others may.
    rejected,
    // No request will succeed.
    bad_key,
    not_found,
    fatal,
  };

  Kind kind = Kind::rejected;
  // Ours.
  std::string summary;
  // The server's, of any length and content.
  std::string detail;
  // The real one, for an error inside a 200. 0 for none.
  int status = 0;
  // The request's field that the server blames.
  std::string parameter;
  std::optional<double> retry_after_s;
};

// Classes the error object of any of the APIs: their codes do not clash, and gateways pass on one
// another's. `text` is the JSON around it, or whatever else the server sent.
ServerError classify_error(const HttpHead& head, const nlohmann::json& error,
                           std::string_view text);

}  // namespace warpmark
