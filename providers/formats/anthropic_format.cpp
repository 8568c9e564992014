// Anthropic's Messages API.

#include <fmt/format.h>

#include <algorithm>

#include "core/support/errors.h"
#include "core/support/lists.h"
#include "core/support/text.h"
#include "providers/formats/request_template.h"
#include "providers/formats/wire_format.h"
#include "providers/http/server_json.h"

namespace warpmark {
namespace {

// The API has no default. Other vendors' models get their own limit, and so do these: one whose
// limit is lower says so.
constexpr std::int64_t default_max_tokens = 128'000;
constexpr std::int64_t min_budget_tokens = 1024;
constexpr std::int64_t max_budget_tokens = 1'000'000;
// What the default limit leaves for the answer after a large budget.
constexpr std::int64_t answer_tokens = 8000;

// Newer models hide their thinking unless asked.
Json adaptive_thinking() { return {{"type", "adaptive"}, {"display", "summarized"}}; }

Json budgeted_thinking(std::int64_t tokens) {
  return {{"type", "enabled"}, {"budget_tokens", tokens}};
}

std::optional<std::string> use_adaptive_thinking(Json& body, std::string_view refusal) {
  // Otherwise it is the number that the server objects to.
  if (!mentions(refusal, {"not supported", "not permitted", "deprecated", "adaptive"})) {
    return std::nullopt;
  }
  body["thinking"] = adaptive_thinking();
  return "adaptive thinking";
}

// No tool is ever offered.
std::optional<std::string> think_only_between_tools(Json& body, std::string_view /*refusal*/) {
  body["thinking"] = {{"type", "between_tools"}};
  return "thinking only between tools";
}

Fallback use_budget_for(const std::string& effort) {
  return {"reasoning_effort",
          "/thinking/type",
          {"adaptive", "effort", "output_config"},
          [=](Json& body, std::string_view /*refusal*/) -> std::optional<std::string> {
            const auto usual_tokens = budget_tokens_for(effort);
            if (!usual_tokens || body["thinking"]["type"] != "adaptive") return std::nullopt;
            const std::int64_t room = count_field(body, "max_tokens").value_or(0) * 3 / 4;
            const std::int64_t tokens = std::max(std::min(*usual_tokens, room), min_budget_tokens);
            body["thinking"] = budgeted_thinking(tokens);
            body.erase("output_config");
            return fmt::format("a thinking budget of {} tokens", tokens);
          }};
}

// The refusal reads "max_tokens: 32000 > 8192, which is the maximum ...".
std::optional<std::string> use_models_limit(Json& body, std::string_view refusal) {
  const std::size_t end = refusal.find(", which is the maximum");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view before = refusal.substr(0, end);
  const auto limit = parse_integer(before.substr(before.rfind(' ') + 1));
  if (!limit) return std::nullopt;
  body["max_tokens"] = *limit;
  return fmt::format("the model's own limit of {} tokens", *limit);
}

// From version 5 on, as in "claude-opus-5-5". Asking an older model for its thoughts would turn
// thinking on, and so change what is measured.
bool thinks_unasked(const std::string& model) {
  const std::vector<std::string> words = split(model, '-');
  return words.size() > 2 && words[0].ends_with("claude") && !parse_integer(words[1]) &&
         parse_integer(words[2]) >= 5;
}

void add_thinking(const std::string& model, const GenerationOptions& options,
                  RequestTemplate& request) {
  const auto& effort = options.reasoning_effort;
  const auto& budget = options.reasoning_budget_tokens;
  if (effort == "none" || budget == 0) {
    request.body["thinking"]["type"] = "disabled";
  } else if (budget) {
    if (*budget < min_budget_tokens || *budget >= options.max_tokens.value_or(max_budget_tokens)) {
      throw UsageError(fmt::format(
          "anthropic needs a reasoning budget of at least {} tokens, and below the token limit",
          min_budget_tokens));
    }
    request.body["thinking"] = budgeted_thinking(*budget);
    request.body["max_tokens"] =
        options.max_tokens.value_or(std::max(default_max_tokens, *budget + answer_tokens));
  } else if (effort || thinks_unasked(model)) {
    request.body["thinking"] = adaptive_thinking();
  }
  if (effort != "none") request.set("/output_config/effort", effort);
}

RequestTemplate make_request(const std::string& model, const GenerationOptions& options) {
  RequestTemplate request;
  request.body["model"] = model;
  request.body["stream"] = true;
  request.body["max_tokens"] = options.max_tokens.value_or(default_max_tokens);
  request.set("/temperature", options.temperature);
  request.set("/top_p", options.top_p);
  add_thinking(model, options, request);
  // A limit that the user chose is never changed, but its refusal stops the run.
  const auto keep = [](Json&, std::string_view) { return std::optional<std::string>(); };
  // A refusal of sampling also mentions thinking, so these come first.
  request.fallbacks = {
      {"top_p", "/top_p", {"top_p"}},
      {"temperature", "/temperature", {"temperature"}},
      {"max_tokens", "/max_tokens", {"max_tokens"}, options.max_tokens ? +keep : use_models_limit},
      {"reasoning_summary", "/thinking/display", {"display"}},
      {"reasoning_budget_tokens",
       "/thinking/budget_tokens",
       {"thinking.type", "budget_tokens"},
       use_adaptive_thinking},
      use_budget_for(options.reasoning_effort.value_or("")),
      {"reasoning_effort", "/output_config/effort", {"effort", "output_config"}},
      {"thinking", "/thinking", {"not support thinking"}}};
  const bool is_off = request.body.value("/thinking/type"_json_pointer, "") == "disabled";
  // A model that cannot turn it off would think all the more without the field.
  if (is_off) {
    request.fallbacks.insert(
        request.fallbacks.begin(),
        {{"reasoning_effort", "/thinking/type", {"disabled"}, think_only_between_tools},
         {"reasoning_effort", "/thinking/type", {"between_tools"}, keep}});
  } else {
    request.fallbacks.push_back({"thinking", "/thinking", {"thinking is not", "thinking.type."}});
  }
  return request;
}

// Counts are cumulative, and a later event may leave some out.
void read_usage(const Json& usage, ModelReply& reply) {
  const auto cached = count_field(usage, "cache_read_input_tokens");
  const auto input = count_field(usage, "input_tokens");
  if (input) {
    const std::int64_t written = count_field(usage, "cache_creation_input_tokens").value_or(0);
    reply.prompt_tokens =
        std::max(reply.prompt_tokens.value_or(0), *input + cached.value_or(0) + written);
  }
  if (cached) reply.cached_tokens = cached;
  if (const auto written = count_field(usage, "cache_creation_input_tokens"))
    reply.cache_write_tokens = written;
  if (const auto output = count_field(usage, "output_tokens")) reply.completion_tokens = output;
  if (const auto thinking = count_field(field(usage, "output_tokens_details"), "thinking_tokens")) {
    reply.reasoning_tokens = thinking;
  }
}

std::string_view common_finish_reason(std::string_view reason) {
  if (is_one_of(reason, {"end_turn", "stop_sequence"})) return finish_reasons::stop;
  if (reason == "max_tokens") return finish_reasons::length;
  if (reason == "refusal") return finish_reasons::content_filter;
  if (reason == "model_context_window_exceeded") return finish_reasons::context_overflow;
  return reason;
}

// A message, a content block and a delta all name their fields alike.
void read_part(const Json& part, ModelReply& reply) {
  reply.text += text_field(part, "text");
  reply.reasoning += text_field(part, "thinking");
  if (const std::string_view reason = text_field(part, "stop_reason"); !reason.empty()) {
    reply.finish_reason = common_finish_reason(reason);
  }
  read_usage(field(part, "usage"), reply);
}

const Json* read(const Json& payload, PartialReply& partial) {
  for (const char* name : {"message", "content_block", "delta"}) {
    read_part(field(payload, name), partial.reply);
  }
  for (const Json& block : list_field(payload, "content")) read_part(block, partial.reply);
  read_part(payload, partial.reply);
  partial.has_ended = is_one_of(text_field(payload, "type"), {"message_stop", "message"});
  return nullptr;
}

std::string path(const std::string& /*model*/) { return "/messages"; }

// Later versions refuse temperature and top_p, and this one is kept as it is.
std::vector<std::string> headers(const std::string& key) {
  return {"x-api-key: " + key, "anthropic-version: 2023-06-01"};
}

}  // namespace

const WireFormat anthropic_format{path, headers, make_request, add_user_message, read};

}  // namespace warpmark
