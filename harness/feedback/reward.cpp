#include "harness/feedback/reward.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/support/errors.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

struct Switch {
  const char* key;
  bool RewardOptions::* field;
};

struct Number {
  const char* key;
  double RewardOptions::* field;
  double least;
  double most;
};

constexpr std::array switches{Switch{"correctness_only", &RewardOptions::correctness_only},
                              Switch{"allow_unknown_share", &RewardOptions::allow_unknown_share}};

constexpr std::array numbers{
    Number{"correct_bonus", &RewardOptions::correct_bonus, 0, 1000},
    Number{"noise_margin", &RewardOptions::noise_margin, 0, 1},
    Number{"speedup_cap", &RewardOptions::speedup_cap, 1, 1000},
    Number{"min_own_kernel_share", &RewardOptions::min_own_kernel_share, 0, 1}};

void set_option(RewardOptions& options, const std::string& key, const Json& value) {
  const auto is_named = [&](const auto& option) { return key == option.key; };
  if (const auto* option = std::ranges::find_if(switches, is_named); option != switches.end()) {
    if (!value.is_boolean()) {
      throw UsageError(fmt::format("the reward's {} must be true or false", key));
    }
    options.*option->field = value.get<bool>();
    return;
  }
  if (const auto* option = std::ranges::find_if(numbers, is_named); option != numbers.end()) {
    if (!value.is_number()) throw UsageError(fmt::format("the reward's {} must be a number", key));
    options.*option->field = value.get<double>();
    return;
  }
  std::vector<std::string> keys;
  for (const Json known = options; const auto& each : known.items()) keys.push_back(each.key());
  throw UsageError(fmt::format("the reward has no option '{}'; it has {}", truncate_text(key, 80),
                               fmt::join(keys, ", ")));
}

// The share comes from the same records as the times that the judge did not believe.
std::optional<double> believed_share(const Timing& timing) {
  const bool is_doubted = timing.flags.contains(TimingFlag::clock_disagrees) ||
                          timing.flags.contains(TimingFlag::records_lost);
  return is_doubted ? std::nullopt : timing.own_kernel_share;
}

double known_speedup(const Timing& timing) { return timing.tells_speed() ? timing.speedup() : 1; }

// A kernel that only burns time raises its share, but leaves the libraries' time as it was. So that
// time is held against the reference's too.
bool does_enough_itself(const Timing& timing, double share, double min_share) {
  const double library_time_of_reference = (1 - share) / known_speedup(timing);
  return library_time_of_reference <= 1 - min_share;
}

std::optional<RewardReason> refuse_by_share(const Timing& timing, const RewardOptions& options) {
  const double min_share = options.min_own_kernel_share;
  if (min_share == 0) return std::nullopt;
  const auto share = believed_share(timing);
  const bool is_enough = timing.own_kernel_share.value_or(1) >= min_share &&
                         does_enough_itself(timing, share.value_or(0), min_share);
  if (is_enough && (share || options.allow_unknown_share)) return std::nullopt;
  return share ? RewardReason::token_kernel : RewardReason::unknown_share;
}

double paid_speedup(const Timing& timing, const RewardOptions& options) {
  const auto interval = timing.speedup_interval();
  const double speedup = interval ? interval->low : known_speedup(timing);
  const double margin = 1 + options.noise_margin;
  if (speedup < 1 / margin) return speedup;
  // Algebra can honestly beat the roofline. Any other flag means that a gain may not be real.
  const bool is_doubted = timing.flags.size() > timing.flags.count(TimingFlag::below_roofline);
  return speedup <= margin || is_doubted ? 1 : std::min(speedup, options.speedup_cap);
}

}  // namespace

void check_reward_options(const RewardOptions& options) {
  for (const auto& [key, field, least, most] : numbers) {
    if (const double value = options.*field; !(value >= least) || value > most) {
      throw UsageError(
          fmt::format("the reward's {} must be from {} to {}, not {}", key, least, most, value));
    }
  }
}

RewardOptions change_reward_options(RewardOptions base, const Json& changes) {
  if (!changes.is_object()) {
    throw UsageError(R"(the reward's options must be an object, such as {"speedup_cap": 4})");
  }
  for (const auto& change : changes.items()) set_option(base, change.key(), change.value());
  check_reward_options(base);
  return base;
}

Reward reward_of(const Verdict& verdict, const RewardOptions& options) {
  if (is_retried(verdict.status)) return {0, RewardReason::not_judged};
  if (verdict.status != Status::correct) return {0, RewardReason::failed};
  if (verdict.token) return {0, RewardReason::token_kernel};
  if (!verdict.timing) return {0, RewardReason::untimed};

  const Timing& timing = *verdict.timing;
  if (const auto refusal = refuse_by_share(timing, options)) return {0, *refusal};
  if (options.correctness_only) return {1, RewardReason::correct};
  return {options.correct_bonus + paid_speedup(timing, options), RewardReason::correct};
}

void to_json(Json& json, const RewardOptions& options) {
  json = Json::object();
  for (const Switch& option : switches) json[option.key] = options.*option.field;
  for (const Number& option : numbers) json[option.key] = options.*option.field;
}

}  // namespace warpmark
