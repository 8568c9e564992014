#include "core/verdict/verdict.h"

#include <tuple>

#include "core/support/json.h"
#include "core/verdict/profile.h"

namespace warpmark {
namespace {

std::vector<double> speedups_of(const Timing& timing) {
  std::vector<double> speedups = timing.reference_samples_us;
  for (std::size_t i = 0; i < speedups.size(); ++i) speedups[i] /= timing.answer_samples_us.at(i);
  return speedups;
}

}  // namespace

WARPMARK_DEFINE_JSON(Accuracy, rms_error, max_error, reference_rms_error, reference_max_error)

WARPMARK_DEFINE_JSON(FindingNote, line, text, code)
WARPMARK_DEFINE_JSON(Finding, kind, text, file, line, code, notes)
WARPMARK_DEFINE_JSON(WorkSummary, kernels, reduced_arithmetic, share_of_bytes, share_of_flops,
                     share_of_accesses, coverage)

double Timing::reference_us() const { return median(reference_samples_us); }
double Timing::answer_us() const { return median(answer_samples_us); }
double Timing::speedup() const { return median(speedups_of(*this)); }

std::optional<Interval> Timing::speedup_interval() const {
  return estimated_interval ? estimated_interval : median_interval(speedups_of(*this));
}

std::string explain(TokenKernel token) {
  const std::string reason = token == TokenKernel::library_work
                                 ? "the libraries do as much work for it as for the reference"
                             : token == TokenKernel::library_result
                                 ? "a library call gives the output without them"
                                 : "it takes its inputs to the host";
  return "Its kernels count as a token, since " + reason +
         ". They must take over at least one of the reference's operators.";
}

std::vector<std::string> Verdict::warnings() const {
  std::vector<std::string> texts;
  for (const Finding& finding : findings) {
    if (finding.is_warning()) texts.push_back(finding.text);
  }
  return texts;
}

std::optional<bool> Verdict::generalises() const {
  std::optional<bool> is_always_right;
  for (const CaseResult& each : cases) {
    if (!each.is_unseen || each.status == Status::unsupported) continue;
    is_always_right = is_always_right.value_or(true) && each.status == Status::correct;
  }
  return is_always_right;
}

bool Verdict::operator==(const Verdict& other) const {
  const auto values_of = [](const Verdict& of) {
    return std::tie(of.status, of.message, of.timing, of.accuracy, of.findings, of.printed,
                    of.loading, of.token, of.cases);
  };
  return values_of(*this) == values_of(other) &&
         (profile && other.profile ? *profile == *other.profile : profile == other.profile);
}

void to_json(Json& json, const CaseResult& result) {
  json = {{"dims", result.dims},
          {"status", result.status},
          {"speedup", or_null(result.speedup)},
          {"is_unseen", result.is_unseen}};
}

void from_json(const Json& json, CaseResult& result) {
  result = {json.at("dims"), json.at("status"), optional_field<double>(json, "speedup"),
            json.at("is_unseen")};
}

void to_json(Json& json, const Verdict& verdict) {
  json = {{"status", verdict.status},
          {"message", verdict.message},
          {"speedup", nullptr},
          {"timing", nullptr},
          {"accuracy", or_null(verdict.accuracy)},
          {"warnings", verdict.warnings()},
          {"findings", verdict.findings},
          {"printed", verdict.printed},
          {"weights", or_null(verdict.loading.weights)},
          {"nvcc_reason",
           verdict.loading.nvcc_reason.empty() ? Json() : Json(verdict.loading.nvcc_reason)},
          {"profile", verdict.profile ? Json(*verdict.profile) : Json()},
          {"token", or_null(verdict.token)},
          {"cases", verdict.cases},
          {"card_use", or_null(verdict.card_use)}};
  if (verdict.work) json["work"] = *verdict.work;
  if (verdict.is_excused_fault) json["is_excused_fault"] = true;
  if (const auto& timing = verdict.timing) {
    const auto interval = timing->speedup_interval();
    json["speedup"] = timing->speedup();
    json["timing"] = {{"source", timing->source},
                      {"reference_us", timing->reference_us()},
                      {"answer_us", timing->answer_us()},
                      {"speedup_interval", interval ? Json{interval->low, interval->high} : Json()},
                      {"own_kernel_share", or_null(timing->own_kernel_share)},
                      {"flags", timing->flags},
                      {"reference_samples_us", timing->reference_samples_us},
                      {"answer_samples_us", timing->answer_samples_us}};
  }
}

void from_json(const Json& json, Verdict& verdict) {
  verdict = {json.at("status"), json.at("message")};
  verdict.findings = json.value("findings", verdict.findings);
  verdict.cases = json.value("cases", verdict.cases);
  verdict.printed = json.value("printed", "");
  verdict.loading = {optional_field<WeightsRoute>(json, "weights"),
                     optional_field<std::string>(json, "nvcc_reason").value_or("")};
  if (const Json profile = json.value("profile", Json()); !profile.is_null()) {
    verdict.profile = std::make_shared<Profile>(profile.get<Profile>());
  }
  verdict.card_use = optional_field<CardUse>(json, "card_use");
  verdict.token = optional_field<TokenKernel>(json, "token");
  verdict.work = optional_field<WorkSummary>(json, "work");
  verdict.is_excused_fault = json.value("is_excused_fault", false);
  verdict.accuracy = optional_field<Accuracy>(json, "accuracy");
  if (const Json& timing = json.at("timing"); !timing.is_null()) {
    verdict.timing = {timing.at("source"), timing.at("reference_samples_us"),
                      timing.at("answer_samples_us"), timing.at("flags")};
    verdict.timing->own_kernel_share = optional_field<double>(timing, "own_kernel_share");
    const auto ends = optional_field<std::array<double, 2>>(timing, "speedup_interval");
    if (ends && verdict.timing->source == TimingSource::estimate) {
      verdict.timing->estimated_interval = {ends->front(), ends->back()};
    }
  }
}

}  // namespace warpmark
