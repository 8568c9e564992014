#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "providers/keys/env_file.h"
#include "providers/provider.h"

namespace warpmark {

// A secret that goes into a request's header and is removed from whatever comes back.
class ApiKey {
 public:
  // From the first of `variables` that is not blank, in the environment or else in `file`; empty
  // if all are. Throws UsageError for a value that cannot go into a header.
  static ApiKey find(const std::vector<std::string>& variables, const EnvFile& file);

  const std::string& value() const { return value_; }
  // The one that gave the key, or else the first that was looked for.
  const std::string& variable() const { return variable_; }

  // Never for a short placeholder.
  bool is_in(std::string_view text) const;

  std::string redact(std::string_view text) const;

  // Leaves the reply alone when the key is a short placeholder, such as the "EMPTY" that local
  // servers are given: replacing that would corrupt code.
  ModelReply redact(ModelReply reply) const;

 private:
  std::string value_;
  std::string variable_;
};

}  // namespace warpmark
