// Google's Gemini API.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/support/errors.h"
#include "core/support/lists.h"
#include "providers/formats/request_template.h"
#include "providers/formats/wire_format.h"
#include "providers/http/server_json.h"

namespace warpmark {
namespace {

const std::string thinking_field = "/generationConfig/thinkingConfig";

Fallback use_budget_for(const std::string& effort) {
  const auto tokens = budget_tokens_for(effort);
  return {"reasoning_effort",
          thinking_field + "/thinkingLevel",
          {"thinking level", "thinking_level", "thinkinglevel"},
          [=](Json& body, std::string_view /*refusal*/) -> std::optional<std::string> {
            if (!tokens) return std::nullopt;
            Json& thinking = body[Json::json_pointer(thinking_field)];
            thinking.erase("thinkingLevel");
            thinking["thinkingBudget"] = *tokens;
            return fmt::format("a thinking budget of {} tokens", *tokens);
          }};
}

RequestTemplate make_request(const std::string& /*model*/, const GenerationOptions& options) {
  RequestTemplate request;
  request.set("/generationConfig/temperature", options.temperature);
  request.set("/generationConfig/topP", options.top_p);
  request.set("/generationConfig/maxOutputTokens", options.max_tokens);

  // The API takes a level or a budget, and has no level for none.
  const bool is_off = options.reasoning_effort == "none";
  const auto budget = is_off ? 0 : options.reasoning_budget_tokens;
  request.set(thinking_field + "/thinkingBudget", budget);
  if (!budget) {
    request.set(thinking_field + "/thinkingLevel", options.reasoning_effort);
  } else if (options.reasoning_effort && !is_off) {
    request.dropped_options.emplace_back("reasoning_effort");
  }
  // Models think unasked, but show it only on request.
  if (budget != 0) request.set(thinking_field + "/includeThoughts", std::optional(true));

  request.fallbacks = {{"top_p", "/generationConfig/topP", {"top_p", "topp "}},
                       {"temperature", "/generationConfig/temperature", {"temperature"}},
                       use_budget_for(options.reasoning_effort.value_or("")),
                       {"reasoning_summary", thinking_field + "/includeThoughts", {"thoughts"}},
                       {"reasoning_budget_tokens", thinking_field + "/thinkingBudget", {"budget"}},
                       {"thinking", thinking_field, {"thinking"}}};
  return request;
}

void read_usage(const Json& usage, ModelReply& reply) {
  if (!usage.is_object() || usage.empty()) return;
  reply.prompt_tokens = count_field(usage, "promptTokenCount");
  reply.cached_tokens = count_field(usage, "cachedContentTokenCount");
  reply.reasoning_tokens = count_field(usage, "thoughtsTokenCount");
  // Thoughts are counted apart, and a count of zero is left out.
  reply.completion_tokens =
      count_field(usage, "candidatesTokenCount").value_or(0) + reply.reasoning_tokens.value_or(0);
}

std::string_view common_finish_reason(std::string_view reason) {
  if (reason == "STOP") return finish_reasons::stop;
  if (is_one_of(reason, {"MAX_TOKENS", "CONTINUATION"})) return finish_reasons::length;
  if (is_one_of(reason, {"SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII",
                         "MODEL_ARMOR"})) {
    return finish_reasons::content_filter;
  }
  return finish_reasons::unfinished;
}

const Json* read(const Json& payload, PartialReply& partial) {
  ModelReply& reply = partial.reply;
  read_usage(field(payload, "usageMetadata"), reply);
  if (!text_field(field(payload, "promptFeedback"), "blockReason").empty()) {
    reply.finish_reason = finish_reasons::content_filter;
  }
  const auto candidates = list_field(payload, "candidates");
  if (candidates.empty()) return nullptr;
  for (const Json& part : list_field(field(candidates.front(), "content"), "parts")) {
    (field(part, "thought") == true ? reply.reasoning : reply.text) += text_field(part, "text");
  }
  if (const auto reason = text_field(candidates.front(), "finishReason"); !reason.empty()) {
    reply.finish_reason = common_finish_reason(reason);
  }
  return nullptr;
}

std::string path(const std::string& model) {
  if (!std::ranges::all_of(model, [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_' || c == '/' || c == '@';
      })) {
    throw UsageError(fmt::format("'{}' is not the name of a Gemini model", model));
  }
  const bool has_collection = model.starts_with("models/") || model.starts_with("tunedModels/");
  return fmt::format("/{}{}:streamGenerateContent?alt=sse", has_collection ? "" : "models/", model);
}

std::vector<std::string> headers(const std::string& key) { return {"x-goog-api-key: " + key}; }

void add_prompt(Json& body, const std::string& prompt) {
  const Json parts = Json::array({Json{{"text", prompt}}});
  body["contents"] = Json::array({Json{{"role", "user"}, {"parts", parts}}});
}

}  // namespace

const WireFormat gemini_format{path, headers, make_request, add_prompt, read};

}  // namespace warpmark
