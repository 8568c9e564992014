// Chat Completions: OpenAI's older API, which nearly every other server imitates.

#include <utility>

#include "core/support/lists.h"
#include "providers/formats/request_template.h"
#include "providers/formats/wire_format.h"
#include "providers/http/server_json.h"

namespace warpmark {
namespace {

Fallback respell_limit(const std::string& name, const std::string& other_name) {
  return {name + " (sent as " + other_name + ")",
          "/" + name,
          {"max_tokens", "max_completion_tokens"},
          [=](Json& body, std::string_view refusal) -> std::optional<std::string> {
            // Otherwise it is the number that the server objects to.
            if (!mentions(refusal, {"unsupported", "not supported", "unrecognized", "unknown",
                                    "unexpected", "not permitted", "not allowed", "instead"})) {
              return std::nullopt;
            }
            body[other_name] = Json(body.at(name));
            body.erase(name);
            return other_name;
          }};
}

std::optional<std::string> stop_streaming(Json& body, std::string_view /*refusal*/) {
  body.erase("stream");
  body.erase("stream_options");
  return "unstreamed requests";
}

RequestTemplate common_request(const std::string& model, const GenerationOptions& options,
                               const std::string& limit_name, const std::string& other_limit_name) {
  RequestTemplate request;
  request.body["model"] = model;
  request.body["stream"] = true;
  request.body["stream_options"]["include_usage"] = true;
  request.set("/temperature", options.temperature);
  request.set("/top_p", options.top_p);
  request.set("/" + limit_name, options.max_tokens);
  request.fallbacks = {
      {"stream_options", "/stream_options", {"stream_options", "include_usage"}},
      {"top_p", "/top_p", {"top_p"}},
      {"temperature", "/temperature", {"temperature"}},
      respell_limit(limit_name, other_limit_name),
      {"reasoning_effort",
       "/reasoning_effort",
       {"reasoning_effort", "reasoningeffort", "thinking"}},
      {"stream", "/stream", {"stream: ", "'stream'", "streaming is not"}, stop_streaming}};
  return request;
}

RequestTemplate with_effort(RequestTemplate request, const GenerationOptions& options) {
  request.set("/reasoning_effort", options.reasoning_effort);
  if (options.reasoning_budget_tokens) {
    request.dropped_options.emplace_back("reasoning_budget_tokens");
  }
  return request;
}

// The older of the limit's two names is the one that compatible servers all know.
RequestTemplate compatible_request(const std::string& model, const GenerationOptions& options) {
  return with_effort(common_request(model, options, "max_tokens", "max_completion_tokens"),
                     options);
}

RequestTemplate vllm_request(const std::string& model, const GenerationOptions& given) {
  GenerationOptions options = given;
  const auto budget = std::exchange(options.reasoning_budget_tokens, std::nullopt);
  RequestTemplate request = compatible_request(model, options);
  request.set("/thinking_token_budget", budget);
  request.fallbacks.insert(
      request.fallbacks.begin(),
      {"reasoning_budget_tokens", "/thinking_token_budget", {"thinking_token_budget"}});
  return request;
}

// For a server that has no effort `none`. There is no fallback, since it would leave thinking on.
RequestTemplate with_switch(const std::string& model, GenerationOptions options,
                            const std::string& field, const Json& off) {
  if (options.reasoning_effort != "none" && options.reasoning_budget_tokens != 0)
    return compatible_request(model, options);
  options.reasoning_effort.reset();
  options.reasoning_budget_tokens.reset();
  RequestTemplate request = compatible_request(model, options);
  request.body[Json::json_pointer(field)] = off;
  return request;
}

RequestTemplate deepseek_request(const std::string& model, const GenerationOptions& options) {
  RequestTemplate request = with_switch(model, options, "/thinking/type", "disabled");
  // DeepSeek takes these without complaint, so a sweep over efforts would repeat itself unseen.
  if (const auto& effort = options.reasoning_effort;
      effort && is_one_of(*effort, {"minimal", "medium", "xhigh"})) {
    request.dropped_options.push_back("reasoning_effort (" + *effort + " is run as another level)");
  }
  return request;
}

RequestTemplate together_request(const std::string& model, const GenerationOptions& options) {
  return with_switch(model, options, "/reasoning/enabled", false);
}

RequestTemplate openai_request(const std::string& model, const GenerationOptions& options) {
  return with_effort(common_request(model, options, "max_completion_tokens", "max_tokens"),
                     options);
}

RequestTemplate openrouter_request(const std::string& model, const GenerationOptions& options) {
  RequestTemplate request = common_request(model, options, "max_tokens", "max_completion_tokens");
  request.set("/reasoning/effort", options.reasoning_effort);
  if (options.reasoning_effort && options.reasoning_budget_tokens) {
    request.dropped_options.emplace_back("reasoning_budget_tokens");
  } else {
    request.set("/reasoning/max_tokens", options.reasoning_budget_tokens);
  }
  request.fallbacks.push_back({"reasoning_effort", "/reasoning/effort", {"reasoning"}});
  request.fallbacks.push_back({"reasoning_budget_tokens", "/reasoning/max_tokens", {"reasoning"}});
  return request;
}

// A server may send several of the spellings, each with the same text.
void read_reasoning(const Json& message, std::string& reasoning) {
  for (const char* name : {"reasoning_content", "reasoning"}) {
    if (const std::string_view text = text_field(message, name); !text.empty()) {
      reasoning += text;
      return;
    }
  }
  for (const Json& detail : list_field(message, "reasoning_details")) {
    reasoning.append(text_field(detail, "text")).append(text_field(detail, "summary"));
  }
}

void read_message(const Json& message, ModelReply& reply) {
  reply.text.append(text_field(message, "content")).append(text_field(message, "refusal"));
  for (const Json& part : list_field(message, "content")) {
    if (text_field(part, "type") == "text") reply.text += text_field(part, "text");
    for (const Json& thought : list_field(part, "thinking")) {
      reply.reasoning += text_field(thought, "text");
    }
  }
  read_reasoning(message, reply.reasoning);
}

void read_usage(const Json& usage, ModelReply& reply) {
  if (!usage.is_object() || usage.empty()) return;
  reply.prompt_tokens = count_field(usage, "prompt_tokens");
  reply.completion_tokens = count_field(usage, "completion_tokens");
  reply.reasoning_tokens =
      count_field(field(usage, "completion_tokens_details"), "reasoning_tokens");
  reply.cached_tokens = count_field(field(usage, "prompt_tokens_details"), "cached_tokens");
  if (!reply.cached_tokens) reply.cached_tokens = count_field(usage, "prompt_cache_hit_tokens");
  reply.cache_write_tokens =
      count_field(field(usage, "prompt_tokens_details"), "cache_write_tokens");
  if (const Json& cost = field(usage, "cost"); cost.is_number() && cost > 0)
    reply.billed_cost = cost.get<double>();
  // A server that counts reasoning apart gives itself away by its total.
  if (reply.prompt_tokens && reply.completion_tokens && reply.reasoning_tokens &&
      count_field(usage, "total_tokens") ==
          *reply.prompt_tokens + *reply.completion_tokens + *reply.reasoning_tokens) {
    *reply.completion_tokens += *reply.reasoning_tokens;
  }
}

std::string_view common_finish_reason(std::string_view reason) {
  if (reason == "eos") return finish_reasons::stop;
  if (reason == "model_length") return finish_reasons::length;
  return reason;
}

const Json* read(const Json& payload, PartialReply& partial) {
  ModelReply& reply = partial.reply;
  read_usage(field(payload, "usage"), reply);
  const auto choices = list_field(payload, "choices");
  if (choices.empty() || count_field(choices.front(), "index") > 0) return nullptr;
  const Json& choice = choices.front();
  if (const Json& error = field(choice, "error"); !error.is_null()) return &error;

  const std::string_view reason = text_field(choice, "finish_reason");
  if (is_one_of(reason, {"error", "abort", "aborted", "insufficient_system_resource"})) {
    return &field(choice, "finish_reason");
  }
  if (const Json& delta = field(choice, "delta"); delta.is_object()) {
    read_message(delta, reply);
  } else if (const Json& message = field(choice, "message"); message.is_object()) {
    reply.text.clear();
    reply.reasoning.clear();
    read_message(message, reply);
    partial.has_ended = true;
  }
  if (!reason.empty()) reply.finish_reason = common_finish_reason(reason);
  return nullptr;
}

std::string path(const std::string& /*model*/) { return "/chat/completions"; }

}  // namespace

std::vector<std::string> bearer_headers(const std::string& key) {
  if (key.empty()) return {};
  return {"Authorization: Bearer " + key};
}

void add_user_message(Json& body, const std::string& prompt) {
  body["messages"] = Json::array({Json{{"role", "user"}, {"content", prompt}}});
}

const WireFormat compatible_chat_format{path, bearer_headers, compatible_request, add_user_message,
                                        read};
const WireFormat vllm_chat_format{path, bearer_headers, vllm_request, add_user_message, read};
const WireFormat deepseek_chat_format{path, bearer_headers, deepseek_request, add_user_message,
                                      read};
const WireFormat together_chat_format{path, bearer_headers, together_request, add_user_message,
                                      read};
const WireFormat openai_chat_format{path, bearer_headers, openai_request, add_user_message, read};
const WireFormat openrouter_chat_format{path, bearer_headers, openrouter_request, add_user_message,
                                        read};

}  // namespace warpmark
