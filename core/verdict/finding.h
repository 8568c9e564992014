#pragma once

// One thing that a compiler or the sanitizer found in an answer. It stays a value, so that feedback
// can group findings and clients can place them, without reading our sentences.

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/support/enum_names.h"

namespace warpmark {

// All but `compile_error` are warnings, which did not decide the status.
enum class FindingKind {
  compile_error,
  uninitialised_read,
  shared_race,
  global_race,
  unfinished_copy,
  warp_synchronous,
  stream_race,
  other,
};

template <>
struct EnumNames<FindingKind> {
  static constexpr std::string_view noun = "kind of finding";
  static constexpr std::array names{
      "compile_error",   "uninitialised_read", "shared_race", "global_race",
      "unfinished_copy", "warp_synchronous",   "stream_race", "other"};
};

// What a compiler adds to an error, such as where a template was instantiated.
struct FindingNote {
  std::int64_t line = 0;
  std::string text;
  std::string code;

  bool operator==(const FindingNote&) const = default;
};

struct Finding {
  FindingKind kind = FindingKind::other;
  // Complete in itself, so it names its place too.
  std::string text;
  // Empty and 0 where there is no place.
  std::string file;
  std::int64_t line = 0;
  // That line of the answer, where a compiler has seen it.
  std::string code;
  std::vector<FindingNote> notes;

  bool is_warning() const { return kind != FindingKind::compile_error; }
  bool operator==(const Finding&) const = default;
};

void to_json(nlohmann::json& json, const Finding& finding);
void from_json(const nlohmann::json& json, Finding& finding);

}  // namespace warpmark
