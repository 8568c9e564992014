#include "harness/sweep/sweep_display.h"

#include <fmt/ranges.h>

#include <cmath>

#include "harness/output/verdict_text.h"

namespace warpmark {
namespace {

// "40 s", "12 min", "3 h 5 min"
std::string format_duration(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", seconds);
  const auto minutes = std::llround(seconds / 60);
  if (minutes < 90) return fmt::format("{} min", minutes);
  return fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

}  // namespace

SweepDisplay::SweepDisplay(const Sweep& sweep, const SweepLedger& ledger, const Budget& budget)
    : sweep_(sweep),
      ledger_(ledger),
      budget_(budget),
      progress_(sweep.judges ? "Judging answers" : "Asking", 0) {}

void SweepDisplay::show_reply(const Step& step, const StoredReply& reply) {
  const std::string& model = ledger_.run_of(step).spec.model;
  const bool was_refused = reply.finish_reason == finish_reasons::content_filter;
  if ((was_refused || reply.finish_reason == finish_reasons::length) &&
      warned_models_.emplace(model, reply.finish_reason).second) {
    say(fmt::format("A reply of {} was {}; each such reply scores 0", model,
                    was_refused ? "refused by its provider" : "cut off at the token limit"));
  }
  if (sweep_.judges) return;
  end_step(step, fmt::format("{} bytes, {}", reply.text.size(), reply.finish_reason));
}

void SweepDisplay::show_verdict(const Step& step, const Verdict& verdict) {
  end_step(step, summarise_verdict(verdict));
}

void SweepDisplay::end_step(const Step& step, const std::string& result) {
  const RunSpec& spec = ledger_.run_of(step).spec;
  const bool is_shared = ledger_.copies_of(step).size() > 1;
  const std::string name = is_shared ? spec.name.substr(0, spec.name.rfind('/')) : spec.name;
  std::string line =
      name.size() > spec.sweep.size() ? name.substr(spec.sweep.size() + 1) + " " : "";
  line += fmt::format("{:<6}", sweep_.problems[step.problem].id);
  if (spec.samples > 1) line += fmt::format(" #{}", step.sample);
  if (spec.refinement.turns > 1) line += fmt::format(" turn {}", step.turn + 1);
  lines_.push_back(line + " " + result);
}

void SweepDisplay::update(std::int64_t steps_left) {
  steps_done_ += std::ssize(lines_);
  progress_.set_total(steps_done_ + steps_left);
  for (const std::string& line : std::exchange(lines_, {})) progress_.advance(line);
  progress_.set_status(status(steps_left));
}

void SweepDisplay::finish() {
  if (steps_done_ > 0 && budget_.spent() > 0) say(status(0));
}

std::string SweepDisplay::status(std::int64_t steps_left) const {
  std::vector<std::string> parts;
  if (const auto judged = static_cast<double>(ledger_.samples_judged()); judged > 0) {
    const bool is_estimate = !cuda_index(ledger_.run_of({}).spec.settings.device);
    parts.push_back(fmt::format("fast_0 {:.0f}%, fast_1 {:.0f}%{}",
                                100 * static_cast<double>(ledger_.samples_correct()) / judged,
                                100 * static_cast<double>(ledger_.samples_faster()) / judged,
                                is_estimate ? " (estimate)" : ""));
  }
  if (const double spent = budget_.spent(); spent > 0) {
    parts.push_back(fmt::format("spent {:.{}f}", spent, spent < 1 ? 4 : 2));
  }
  if (steps_left > 0 && steps_done_ > 0) {
    const double step_s = running_.elapsed_us() / 1e6 / static_cast<double>(steps_done_);
    parts.push_back("about " + format_duration(step_s * static_cast<double>(steps_left)) + " left");
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace warpmark
