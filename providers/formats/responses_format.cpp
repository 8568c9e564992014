// OpenAI's Responses API.

#include <utility>

#include "core/support/lists.h"
#include "providers/formats/request_template.h"
#include "providers/formats/wire_format.h"
#include "providers/http/server_json.h"

namespace warpmark {
namespace {

RequestTemplate make_request(const std::string& model, const GenerationOptions& options) {
  RequestTemplate request;
  request.body["model"] = model;
  request.body["stream"] = true;
  // No request builds on another, so the server has no reason to keep it.
  request.body["store"] = false;
  request.set("/temperature", options.temperature);
  request.set("/top_p", options.top_p);
  request.set("/max_output_tokens", options.max_tokens);
  request.set("/reasoning/effort", options.reasoning_effort);
  // Models reason unasked, but show it only on request.
  if (options.reasoning_effort != "none") request.body["reasoning"]["summary"] = "auto";
  if (options.reasoning_budget_tokens) {
    request.dropped_options.emplace_back("reasoning_budget_tokens");
  }
  request.fallbacks = {{"top_p", "/top_p", {"top_p"}},
                       {"temperature", "/temperature", {"temperature"}},
                       {"reasoning_summary", "/reasoning/summary", {"summar"}},
                       {"reasoning_effort", "/reasoning/effort", {"reasoning"}},
                       {"reasoning_summary", "/reasoning/summary", {"reasoning"}},
                       {"stream", "/stream", {"stream: ", "'stream'", "streaming is not"}}};
  return request;
}

void add_paragraph(std::string& text, std::string_view paragraph) {
  if (!paragraph.empty()) text.append(text.empty() ? "" : "\n\n").append(paragraph);
}

// The finished response repeats what the deltas held, unless a gateway has left it out.
void read_output(const Json& response, ModelReply& reply) {
  std::string text;
  std::string reasoning;
  for (const Json& item : list_field(response, "output")) {
    const bool is_reasoning = text_field(item, "type") == "reasoning";
    for (const Json& part : list_field(item, "summary")) {
      add_paragraph(reasoning, text_field(part, "text"));
    }
    std::string content;
    for (const Json& part : list_field(item, "content")) {
      content.append(text_field(part, "text")).append(text_field(part, "refusal"));
    }
    add_paragraph(is_reasoning ? reasoning : text, content);
  }
  if (!text.empty()) reply.text = std::move(text);
  if (!reasoning.empty()) reply.reasoning = std::move(reasoning);
}

void read_usage(const Json& usage, ModelReply& reply) {
  reply.prompt_tokens = count_field(usage, "input_tokens");
  reply.cached_tokens = count_field(field(usage, "input_tokens_details"), "cached_tokens");
  reply.cache_write_tokens =
      count_field(field(usage, "input_tokens_details"), "cache_write_tokens");
  reply.completion_tokens = count_field(usage, "output_tokens");
  reply.reasoning_tokens = count_field(field(usage, "output_tokens_details"), "reasoning_tokens");
}

const Json* read_response(const Json& response, std::string_view status, PartialReply& partial) {
  if (is_one_of(status, {"failed", "cancelled"})) {
    read_usage(field(response, "usage"), partial.reply);
    const Json& error = field(response, "error");
    return error.is_null() ? &field(response, "status") : &error;
  }
  if (!is_one_of(status, {"completed", "incomplete"})) return nullptr;
  ModelReply& reply = partial.reply;
  read_output(response, reply);
  read_usage(field(response, "usage"), reply);
  const std::string_view reason = text_field(field(response, "incomplete_details"), "reason");
  if (status == "completed" && reason.empty()) {
    reply.finish_reason = finish_reasons::stop;
  } else {
    reply.finish_reason = reason == "content_filter" ? reason : finish_reasons::length;
  }
  partial.has_ended = true;
  return nullptr;
}

const Json* read(const Json& payload, PartialReply& partial) {
  constexpr std::string_view prefix = "response.";
  std::string_view type = text_field(payload, "type");
  if (!type.starts_with(prefix)) {
    return read_response(payload, text_field(payload, "status"), partial);
  }
  type.remove_prefix(prefix.size());
  if (is_one_of(type, {"output_text.delta", "refusal.delta"})) {
    partial.reply.text += text_field(payload, "delta");
  } else if (is_one_of(type, {"reasoning_summary_text.delta", "reasoning_text.delta"})) {
    partial.reply.reasoning += text_field(payload, "delta");
  }
  return read_response(field(payload, "response"), type, partial);
}

std::string path(const std::string& /*model*/) { return "/responses"; }

void add_prompt(Json& body, const std::string& prompt) {
  body["input"] = Json::array({Json{{"role", "user"}, {"content", prompt}}});
}

}  // namespace

const WireFormat openai_responses_format{path, bearer_headers, make_request, add_prompt, read};

}  // namespace warpmark
