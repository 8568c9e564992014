#pragma once

// Each vendor's API is a table of plain functions. Sending, streaming and retrying are written once
// for all of them, and a format can be tested without a server.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/settings/generation.h"
#include "providers/provider.h"

namespace warpmark {

struct RequestTemplate;

struct PartialReply {
  // It is whole once it has a finish reason, though its token counts may follow.
  ModelReply reply;
  // Nothing of use will follow.
  bool has_ended = false;
};

// One API's requests and responses, with no network in it.
struct WireFormat {
  // What follows the base URL and its version.
  std::string (*path)(const std::string& model);
  // `key` may be empty.
  std::vector<std::string> (*headers)(const std::string& key);
  // Throws UsageError for options that the API cannot express.
  RequestTemplate (*request)(const std::string& model, const GenerationOptions& options);
  void (*add_prompt)(nlohmann::json& body, const std::string& prompt);
  // Takes a stream's event or an unstreamed body. Returns the error in it, or null. An "error"
  // field at the top has been dealt with.
  const nlohmann::json* (*read)(const nlohmann::json& payload, PartialReply& partial);
};

// Chat Completions as most servers spell it, and as those do that have their own controls of
// reasoning.
extern const WireFormat compatible_chat_format;
extern const WireFormat vllm_chat_format;
extern const WireFormat deepseek_chat_format;
extern const WireFormat together_chat_format;
extern const WireFormat openai_chat_format;
extern const WireFormat openrouter_chat_format;

extern const WireFormat openai_responses_format;
extern const WireFormat anthropic_format;
extern const WireFormat gemini_format;

// The parts that several formats share.
std::vector<std::string> bearer_headers(const std::string& key);
void add_user_message(nlohmann::json& body, const std::string& prompt);

}  // namespace warpmark
