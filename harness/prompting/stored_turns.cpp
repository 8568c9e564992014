#include "harness/prompting/stored_turns.h"

#include <utility>
#include <vector>

#include "harness/prompting/refinement_prompt.h"

namespace warpmark {

StoredReply to_stored(std::string prompt, ModelReply reply) {
  return {.prompt = std::move(prompt),
          .text = std::move(reply.text),
          .reasoning = std::move(reply.reasoning),
          .finish_reason = reply.finish_reason,
          .prompt_tokens = reply.prompt_tokens,
          .completion_tokens = reply.completion_tokens,
          .reasoning_tokens = reply.reasoning_tokens,
          .raw = std::move(reply.raw),
          .cached_tokens = reply.cached_tokens,
          .dropped_options = std::move(reply.dropped_options),
          // The next prompt would hold this one, and a refusal may be billed.
          .is_last = reply.finish_reason == finish_reasons::context_overflow ||
                     reply.finish_reason == finish_reasons::content_filter,
          .cache_write_tokens = reply.cache_write_tokens,
          .billed_cost = reply.billed_cost};
}

Extraction answer_in(const StoredReply& reply, Language language) {
  if (!reply.given_answer) {
    Extraction extraction = extract_answer(reply.text, reply.finish_reason, language);
    const bool was_refused = reply.finish_reason == finish_reasons::content_filter;
    if (const std::string category = was_refused ? refusal_category(reply.raw) : "";
        !category.empty()) {
      extraction.reason += " (" + category + ")";
    }
    return extraction;
  }
  if (reply.given_answer->empty()) return {.reason = "the imported run has no answer here"};
  return {reply.given_answer};
}

std::string prompt_after_stored_turns(const Store& store, const AttemptKey& next,
                                      const RunSpec& spec, Language language) {
  std::string first_prompt;
  std::vector<PastTurn> past;
  AttemptKey key = next;
  for (key.turn = 0; key.turn < next.turn; ++key.turn) {
    const Attempt attempt = store.attempt(key);
    const StoredReply& reply = attempt.reply.value();
    if (key.turn == 0) first_prompt = reply.prompt;
    past.push_back(attempt.is_final()
                       ? PastTurn{attempt.judgement.value().answer, attempt.judgement->verdict}
                       : PastTurn{answer_in(reply, language).code});
  }
  return build_refinement_prompt(first_prompt, past, spec, language);
}

}  // namespace warpmark
