#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/support/json.h"
#include "harness/arguments/given_values.h"

namespace warpmark::service {

// Reads an object that a client sent, converting nothing silently. A null counts as missing.
// Everything here throws UsageError.
class Fields {
 public:
  explicit Fields(const Json& object);

  // Null if it is missing.
  const Json* find(const std::string& name);
  const Json& require(const std::string& name);

  template <class Read>
  auto read(const std::string& name, const Read& read_value)
      -> std::optional<decltype(read_value(Json()))> {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    return blaming(name, [&] { return read_value(*value); });
  }

  // Refuses a field that nothing asked for, which is most likely misspelled.
  void refuse_others() const;

 private:
  const Json& object_;
  std::vector<std::string> known_;
};

std::string as_text(const Json& value);
// Short, and safe in a message. It may hold slashes, as an id does.
std::string as_name(const Json& value);
bool as_boolean(const Json& value);
std::uint64_t as_whole_number(const Json& value);

template <NamedEnum Enum>
Enum as_enum(const Json& value) {
  return parse_enum<Enum>(as_name(value));
}

}  // namespace warpmark::service
