#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/errors.h"

namespace warpmark {

// Specialise with `names`, an array in the enumerators' order, and `noun` for error messages.
template <class Enum>
struct EnumNames;

template <class Enum>
concept NamedEnum = requires { EnumNames<Enum>::names; };

template <NamedEnum Enum>
std::string name_of(Enum value) {
  return std::string(EnumNames<Enum>::names.at(static_cast<std::size_t>(value)));
}

template <NamedEnum Enum>
std::vector<Enum> all_values() {
  std::vector<Enum> values;
  values.reserve(EnumNames<Enum>::names.size());
  for (std::size_t i = 0; i < EnumNames<Enum>::names.size(); ++i) {
    values.push_back(static_cast<Enum>(i));
  }
  return values;
}

template <NamedEnum Enum>
Enum parse_enum(std::string_view name) {
  std::string choices;
  for (const Enum value : all_values<Enum>()) {
    if (name_of(value) == name) return value;
    choices += (choices.empty() ? "" : ", ") + name_of(value);
  }
  throw UsageError("unknown " + std::string(EnumNames<Enum>::noun) + " '" + std::string(name) +
                   "'; choose from " + choices);
}

}  // namespace warpmark
