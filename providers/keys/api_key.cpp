#include "providers/keys/api_key.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/support/errors.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr std::size_t shortest_secret_bytes = 8;

// The length of the prefix of `text` that spells `wanted`, plainly or as a JSON escape; else 0.
std::size_t spelling_length(std::string_view text, char wanted) {
  if (text.starts_with("\\u00") &&
      to_lower(text.substr(4, 2)) == fmt::format("{:02x}", static_cast<int>(wanted))) {
    return 6;
  }
  if (wanted == '/' && text.starts_with("\\/")) return 2;
  return text.starts_with(wanted) ? 1 : 0;
}

std::size_t match_length(std::string_view text, std::string_view key) {
  std::size_t length = 0;
  for (const char wanted : key) {
    const std::size_t step = spelling_length(text.substr(length), wanted);
    if (step == 0) return 0;
    length += step;
  }
  return length;
}

}  // namespace

ApiKey ApiKey::find(const std::vector<std::string>& variables, const EnvFile& file) {
  ApiKey key;
  for (const std::string& variable : variables) {
    const char* value = std::getenv(variable.c_str());
    key.value_ = trim(value == nullptr ? "" : value);
    std::string place;
    if (const EnvFile::Entry* entry = file.find(variable); entry != nullptr && key.value_.empty()) {
      key.value_ = trim(entry->value);
      place = file.place(entry->line) + ": ";
    }
    if (std::ranges::any_of(key.value_, [](unsigned char c) {
          return c < ' ' || c > '~' || c == '"' || c == '\\';
        })) {
      throw UsageError(fmt::format("{}{} holds a character that no API key has", place, variable));
    }
    key.variable_ = variable;
    if (!key.value_.empty()) return key;
  }
  key.variable_ = variables.at(0);
  return key;
}

bool ApiKey::is_in(std::string_view text) const {
  return value_.size() >= shortest_secret_bytes && text.find(value_) != text.npos;
}

std::string ApiKey::redact(std::string_view text) const {
  const auto holds = [&](std::string_view part) { return text.find(part) != text.npos; };
  if (value_.empty() || !(holds(value_) || holds("\\u00") || holds("\\/"))) {
    return std::string(text);
  }
  std::string redacted;
  redacted.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = match_length(text, value_);
    redacted += length > 0 ? std::string_view("[redacted]") : text.substr(0, 1);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return redacted;
}

ModelReply ApiKey::redact(ModelReply reply) const {
  if (value_.size() < shortest_secret_bytes) return reply;
  for (std::string* field : {&reply.text, &reply.reasoning, &reply.finish_reason, &reply.raw}) {
    *field = redact(*field);
  }
  return reply;
}

}  // namespace warpmark
