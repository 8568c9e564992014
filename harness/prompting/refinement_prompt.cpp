#include "harness/prompting/refinement_prompt.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/support/text.h"
#include "harness/feedback/excerpts.h"
#include "harness/feedback/feedback.h"

namespace warpmark {
namespace {

// About 20,000 tokens. Only a reply that repeats itself, or holds a table of data, is longer.
constexpr std::size_t max_answer_bytes = 64 << 10;

// Nothing unless it is correct, and 0 if its speed is not known.
std::optional<double> speedup_of(const PastTurn& turn) {
  if (!turn.answer || !turn.verdict || turn.verdict->status != Status::correct) return std::nullopt;
  const std::optional<Timing>& timing = turn.verdict->timing;
  return timing && timing->tells_speed() ? timing->speedup() : 0;
}

// The earliest among equally fast ones, and the latest where no speed is known.
std::optional<std::size_t> best_correct(const std::vector<PastTurn>& past) {
  std::optional<std::size_t> best;
  for (std::size_t turn = 0; turn < past.size(); ++turn) {
    const auto speedup = speedup_of(past[turn]);
    const double to_beat = best ? speedup_of(past[*best]).value_or(0) : 0;
    if (speedup && (*speedup > to_beat || to_beat == 0)) best = turn;
  }
  return best;
}

// A reply without code must not cost the model the work that came before it.
std::optional<std::size_t> latest_answer(const std::vector<PastTurn>& past) {
  for (std::size_t turn = past.size(); turn-- > 0;) {
    if (past[turn].answer) return turn;
  }
  return std::nullopt;
}

// The end stays too, since that is where `forward` is.
std::string bounded(const std::string& answer, Language language) {
  std::string code = valid_utf8(answer);
  if (code.size() <= max_answer_bytes) return code;
  const std::string_view start = first_lines(code, max_answer_bytes * 3 / 4);
  const std::string_view end = last_lines(code, max_answer_bytes / 4);
  return fmt::format("{}{}{} [{} bytes are left out here, as the file is too long to show]\n{}",
                     start, start.ends_with('\n') ? "" : "\n",
                     language == Language::python ? "#" : "//",
                     code.size() - start.size() - end.size(), end);
}

std::string format_attempts(const std::vector<PastTurn>& past, const std::set<std::size_t>& shown,
                            const FeedbackOptions& options) {
  const char* fence_language = options.language == Language::python ? "python" : "cuda";
  std::string text;
  // To the number of the attempt that shows it.
  std::map<std::string, std::size_t> answers;
  std::map<std::string, std::size_t> results;
  for (const std::size_t turn : shown) {
    const auto& [answer, verdict] = past[turn];
    const bool has_feedback = verdict && options.mode != Feedback::none;
    text += fmt::format("\n## Attempt {}\n", turn + 1);
    if (answer) {
      const auto [first, is_new] = answers.emplace(*answer, turn + 1);
      text += is_new ? "\n" + fenced(bounded(*answer, options.language), fence_language)
                     : fmt::format("\nThe same code as attempt {}.\n", first->second);
    } else if (!has_feedback) {
      text += "\nThere is no code to show.\n";
    }
    if (!has_feedback) continue;
    const auto [first, is_new] =
        results.emplace(format_feedback(*verdict, answer.value_or(""), options), turn + 1);
    text += is_new ? "\nResult:\n\n" + fenced(first->first, "text")
                   : fmt::format("\nResult: the same as for attempt {}.\n", first->second);
  }
  return text;
}

std::string format_request(const std::vector<PastTurn>& past, std::optional<std::size_t> start,
                           const Refinement& refinement) {
  if (!start) return "Write an answer.";
  const std::size_t number = *start + 1;
  const std::optional<Verdict>& verdict = past[*start].verdict;
  if (refinement.feedback == Feedback::none || !verdict || is_retried(verdict->status)) {
    return fmt::format("Start from attempt {}. Check it, fix any mistake, and make it faster.",
                       number);
  }
  if (verdict->status != Status::correct) {
    return fmt::format(
        "Start from attempt {}. Find the cause of its failure and fix it: only a "
        "correct answer counts, and then the faster the better.",
        number);
  }
  const bool is_best = refinement.continue_from == StartingPoint::best && number < past.size() &&
                       speedup_of(past[*start]) > 0;
  return fmt::format("Start from attempt {}{}. Make it faster, and keep it correct.", number,
                     is_best ? ", your fastest correct answer so far" : "");
}

}  // namespace

std::string build_refinement_prompt(const std::string& first_prompt,
                                    const std::vector<PastTurn>& past, const RunSpec& run,
                                    Language language) {
  if (past.empty()) return first_prompt;
  const Refinement& refinement = run.refinement;
  std::optional<std::size_t> start;
  if (refinement.continue_from == StartingPoint::best) start = best_correct(past);
  if (!start) start = latest_answer(past);

  std::set<std::size_t> shown;
  const auto history = std::clamp<std::size_t>(refinement.history_turns, 1, past.size());
  for (std::size_t turn = past.size() - history; turn < past.size(); ++turn) shown.insert(turn);
  if (start) shown.insert(*start);

  return fmt::format(
      "{}{}\n# Your earlier attempts\n{}\n# Your next attempt\n\n{} Reply with the complete file "
      "in a single code block, not with changes to it.\n",
      first_prompt, first_prompt.ends_with('\n') ? "" : "\n",
      format_attempts(
          past, shown,
          {refinement.feedback, refinement.feedback_budget_bytes, run.settings.seed, language}),
      format_request(past, start, refinement));
}

}  // namespace warpmark
