#include "evaluator/judge/runner_handle.h"

#include <fmt/ranges.h>
#include <poll.h>

#include <algorithm>
#include <cmath>

#include "compiler/toolchain/artifacts.h"
#include "core/support/errors.h"
#include "core/support/text.h"
#include "profiler/estimate.h"
#include "profiler/profile_builder.h"
#include "sandbox/machine_fault.h"

namespace warpmark {
namespace {

constexpr double start_timeout_s = 120;
// Not charged to the answer. A Python model draws its weights on one core as it is built, which
// takes up to 4 s for each GiB whoever wrote it.
constexpr double loading_s_per_gib = 16;
// A process that has closed its channel may need this long to leave the GPU driver.
constexpr double exit_timeout_s = 5;
constexpr double pause_timeout_s = 30;
// For a message to cross, once it has begun to.
constexpr double message_timeout_s = 30;
constexpr int look_interval_ms = 50;
constexpr std::size_t max_message_bytes = 2000;
// A Python answer reports what the compiler said of its extension.
constexpr std::size_t max_compile_message_bytes = 16000;
constexpr std::size_t max_printed_bytes = 600;
constexpr std::size_t max_warnings = 16;
// In one call. Serving is off the clock, so this is what ends a runner that asks for ever.
constexpr int max_requests = 100;
constexpr std::size_t max_kernel_names = 10000;
constexpr std::size_t max_stack_frames = 16;
// CUPTI takes seconds to set the counters up, and has the call repeated for each group of them.
constexpr double counting_timeout_s = 60;
constexpr double counting_calls = 20;

constexpr std::array parts{&RunTime::own_s, &RunTime::emulation_s};

Verdict interference() {
  return {Status::runtime_error, "the answer disturbed the process that runs it"};
}

void throw_if_killed(const ExitStatus& status) {
  if (status.was_killed_from_outside()) {
    throw MachineFault("the answer's process was killed from outside, perhaps for want of memory");
  }
}

// LibTorch's exceptions carry them. Their addresses differ from run to run, and their frames crowd
// out the message.
std::string without_stack_traces(std::string_view text) {
  std::vector<std::string> lines = split(text, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("Exception raised from ") || line.starts_with("frame #");
  });
  return fmt::format("{}", fmt::join(lines, "\n"));
}

// From the start of a line if there is one, since part of an address could not be recognised.
std::string end_of(const std::string& text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  const std::size_t start = text.size() - max_bytes;
  const std::size_t newline = text.find('\n', start - 1);
  return text.substr(newline < text.size() - 1 ? newline + 1 : start);
}

// The last `bytes` that were printed, or the last MiB.
std::string recent_output(const OutputCapture& output, std::size_t bytes = SIZE_MAX) {
  constexpr std::size_t max_bytes = 1 << 20;
  return without_stack_traces(end_of(output.tail(std::min(bytes, max_bytes + 1)), max_bytes));
}

// A runner can confess to a failure, but not blame one on the harness.
Verdict as_failure(const Json& reported) {
  const Verdict verdict = reported;
  const bool is_allowed =
      verdict.status == Status::runtime_error || verdict.status == Status::compile_error ||
      verdict.status == Status::wrong_output || verdict.status == Status::timeout ||
      verdict.status == Status::unsupported;
  if (!is_allowed) return interference();
  const std::size_t max_bytes =
      verdict.status == Status::compile_error ? max_compile_message_bytes : max_message_bytes;
  return {.status = verdict.status,
          .message = truncate_text(without_stack_traces(verdict.message), max_bytes),
          .is_excused_fault = verdict.is_excused_fault && verdict.status == Status::unsupported};
}

std::optional<double> optional_number(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<double>());
}

bool is_plausible(const Basis& basis) {
  double all_errors = 0;
  for (const auto& [source, error] : basis.uncertainty) all_errors += std::abs(error);
  return all_errors < 5 && basis.kernels.size() <= max_kernel_names &&
         basis.coverage.size() <= max_kernel_names &&
         basis.reduced_arithmetic.size() <= 1 + EnumNames<ArithmeticUnit>::names.size();
}

bool is_plausible(const Measurement& time, TimingSource source) {
  const double share = time.own_kernel_share.value_or(0);
  // An estimate never goes missing, as CUPTI's records can, and is never below one launch.
  const bool is_estimate = source == TimingSource::estimate;
  const double time_us = time.device_us.value_or(is_estimate ? 0 : 1);
  if (is_estimate && !(time.basis && is_plausible(*time.basis))) return false;
  // No kernel ends in under 0.1 us, and the bounds keep every ratio of two times finite.
  return share >= 0 && share <= 1 && time_us >= (is_estimate ? launch_us : 0.1) && time_us < 1e12;
}

void add_warnings(const Json& reported, std::vector<Finding>& warnings) {
  for (const Json& each : reported) {
    if (warnings.size() >= max_warnings) return;
    // An answer can forge these, so they pass for no error, and bring nothing but their text.
    const Finding sent = each;
    const Finding warning{sent.is_warning() ? sent.kind : FindingKind::other,
                          truncate_text(sent.text, max_message_bytes),
                          sent.line <= 0             ? ""
                          : sent.file == "answer.py" ? sent.file
                                                     : artifact::source,
                          std::max<std::int64_t>(sent.line, 0)};
    if (std::ranges::find(warnings, warning) == warnings.end()) warnings.push_back(warning);
  }
}

// The start of what has been printed since the output had `earlier_bytes`, or of its last MiB.
std::string printed_since(const OutputCapture& output, std::size_t earlier_bytes) {
  const std::size_t bytes = output.size_bytes();
  if (bytes <= earlier_bytes) return "";
  return truncate_text(recent_output(output, bytes - earlier_bytes), max_message_bytes);
}

// Throws if it is not a profile.
CallReport read_profile(const Json& body) {
  if (!body.contains("profile")) {
    return {.why_no_profile =
                truncate_text(body.at("why_no_profile").get<std::string>(), max_printed_bytes)};
  }
  CallProfile profile = body["profile"];
  if (!is_well_formed(profile)) throw std::runtime_error("the profile is out of bounds");
  return {.profile = std::move(profile)};
}

}  // namespace

RunnerHandle::RunnerHandle(const Channel& fork_server, const Settings& settings,
                           PreparedAnswer& answer, TimeBudget& budget, Remarks& remarks,
                           const std::optional<RunnerPlan>& plan)
    : clock_(!cuda_index(settings.device)),
      child_(fork_server, runner_role),
      answer_(answer),
      budget_(budget),
      remarks_(remarks) {
  // Field by field, since the settings hold the seed.
  const Json setup{{"device", settings.device},       {"gpu", settings.gpu},
                   {"protocol", settings.protocol},   {"precision", settings.precision},
                   {"answer", answer.runner_setup()}, {"plan", or_null(plan)}};
  // If this fails, start() tells why.
  child_.channel().send(setup, clock_.descriptors(), Deadline::after_seconds(start_timeout_s));
}

void RunnerHandle::start(const Json& operands, const std::vector<int>& descriptors) {
  const auto deadline = Deadline::after_seconds(start_timeout_s);
  child_.channel().send(operands, descriptors, deadline);
  const auto reply = child_.channel().receive(deadline);
  if (!std::holds_alternative<Message>(reply)) {
    const auto status = child_.wait(Deadline::after_seconds(exit_timeout_s));
    if (status) throw_if_killed(*status);
    throw RunnerFailedToStart(fmt::format("the runner {} as it started: {}",
                                          status ? status->describe() : "hung",
                                          trim(child_.output().tail(max_printed_bytes))));
  }
  timing_source_ = std::get<Message>(reply).body.at("timing_source");
  // Starting is not charged to the answer.
  child_.look();
  clock_.take({.cpu_s = child_.activity().cpu_s});
}

Verdict RunnerHandle::explain(ChannelFailure failure) {
  if (failure != ChannelFailure::closed) return interference();
  // On a busy machine, a process is slow to end.
  TimeBudget leaving{.limit = {exit_timeout_s, exit_timeout_s}};
  std::optional<ExitStatus> status;
  while (!(status = child_.wait(Deadline::after_seconds(look_interval_ms / 1000.0)))) {
    if (child_.look() && charge(leaving)) return interference();
  }
  throw_if_killed(*status);
  std::string message = "the answer's process " + status->describe();
  message += status->code() ? "; forward must return, not exit"
                            : "; the fault is in host code, not in a kernel";
  const std::string printed(trim(end_of(recent_output(child_.output()), max_printed_bytes)));
  if (!printed.empty()) message += "\nIt last printed:\n" + printed;
  return {Status::runtime_error, message};
}

Verdict RunnerHandle::locate(Verdict failure, const Json& reply) const {
  std::vector<std::uintptr_t> offsets = reply.value("host_code_offsets", Json::array());
  if (offsets.empty()) return failure;
  offsets.resize(std::min(offsets.size(), max_stack_frames));
  if (const auto line = answer_.source_line(reply.value("host_library", ""), offsets)) {
    failure.message = *line + ": " + failure.message;
  }
  return failure;
}

std::optional<Verdict> RunnerHandle::charge(TimeBudget& budget) {
  budget_.note_progress(/*is_on_device=*/true);
  const RunTime spent = clock_.take(child_.activity());
  for (const auto part : parts) budget.spent.*part += spent.*part;
  return budget.find_overrun();
}

std::optional<Verdict> RunnerHandle::wait_for_reply(TimeBudget& budget) {
  pollfd reply{child_.channel().descriptor(), POLLIN};
  while (poll(&reply, 1, look_interval_ms) <= 0) {
    if (auto excess = answer_.find_excess()) return excess;
    // Once it has replied, it sleeps only because it waits for us.
    if (!child_.look() || poll(&reply, 1, 0) > 0) break;
    if (auto overrun = charge(budget)) return overrun;
  }
  return std::nullopt;
}

// Lets the runner work until its next message.
std::variant<Json, Verdict> RunnerHandle::exchange(const Json& message, TimeBudget& budget) {
  // If this fails, receiving tells why.
  child_.channel().send(message, {}, Deadline::after_seconds(message_timeout_s));
  clock_.resume();
  child_.resume();
  if (auto overrun = wait_for_reply(budget)) return std::move(*overrun);
  auto reply = child_.channel().receive(Deadline::after_seconds(message_timeout_s));
  if (const auto* failure = std::get_if<ChannelFailure>(&reply)) return explain(*failure);
  if (!child_.pause(Deadline::after_seconds(pause_timeout_s))) {
    // This throws if the server has gone.
    child_.look();
    return interference();
  }
  if (auto overrun = charge(budget)) return std::move(*overrun);
  return std::variant<Json, Verdict>(std::in_place_index<0>,
                                     std::move(std::get<Message>(reply).body));
}

std::variant<Json, Verdict> RunnerHandle::ask(const Json& request, TimeBudget& budget) {
  const RunTime earlier = budget.spent;
  auto reply = exchange(request, budget);
  for (int served = 0; reply.index() == 0 && std::get<Json>(reply).contains("request"); ++served) {
    budget_.note_progress(/*is_on_device=*/false);
    auto service = answer_.serve(std::get<Json>(reply)["request"]);
    if (!service || served == max_requests) return interference();
    if (service->index() != 0) return std::move(*service);
    reply = exchange(std::get<Json>(*service), budget);
  }
  for (const auto part : parts) {
    longest_call_.*part = std::max(longest_call_.*part, budget.spent.*part - earlier.*part);
  }
  const auto* body = std::get_if<Json>(&reply);
  if (body == nullptr) return reply;
  try {
    if (body->contains("warnings")) add_warnings((*body)["warnings"], remarks_.warnings);
    has_reported_failure_ = body->contains("failure");
    if (has_reported_failure_) return locate(as_failure((*body)["failure"]), *body);
  } catch (const MachineFault&) {
    throw;
  } catch (const std::exception&) {
    return interference();
  }
  return reply;
}

std::optional<Verdict> RunnerHandle::load(double weight_bytes) {
  const RunTime earlier = budget_.spent;
  for (const auto part : parts) budget_.spent.*part -= loading_s_per_gib * weight_bytes / 0x1p30;
  const auto reply = ask("load", budget_);
  for (const auto part : parts) budget_.spent.*part = std::max(budget_.spent.*part, earlier.*part);
  if (const auto* failure = std::get_if<Verdict>(&reply)) return *failure;
  try {
    const Json& body = std::get<Json>(reply);
    remarks_.weights_route = optional_field<WeightsRoute>(body, "weights_route");
    const std::vector<std::string> missing = body.at("missing_weights");
    remarks_.missing_weights =
        truncate_text(fmt::format("{}", fmt::join(missing, ", ")), max_printed_bytes);
  } catch (const std::exception&) {
    return interference();
  }
  return answer_.find_excess();
}

std::optional<Verdict> RunnerHandle::tell(const char* request) {
  const auto reply = ask(request, budget_);
  if (const auto* failure = std::get_if<Verdict>(&reply)) return *failure;
  return std::nullopt;
}

std::variant<CallReport, Verdict> RunnerHandle::call(CallKind kind) {
  TimeBudget apart;
  for (const auto part : parts) {
    const double longest_s = longest_call_.*part;
    // Without its kernels an honest answer may wait for ever, and that must not use up its time.
    apart.limit.*part = kind == CallKind::rehearsal ? start_timeout_s
                        : is_profiling(kind) ? counting_timeout_s + counting_calls * longest_s
                                             : 1 + 2 * longest_s;
    // An answer that is slow but right has earned the timed rounds that it must go through.
    if (kind == CallKind::timed) {
      budget_.spent.*part =
          std::max(0.0, std::min(budget_.spent.*part, budget_.limit.*part - 2 * longest_s));
    }
  }
  const bool is_charged =
      kind == CallKind::poisoned || kind == CallKind::timed || kind == CallKind::warm_up;
  const std::size_t earlier_bytes = child_.output().size_bytes();
  const auto reply = ask(kind, is_charged ? budget_ : apart);
  if (is_charged) {
    std::string printed = printed_since(child_.output(), earlier_bytes);
    if (!printed.empty()) remarks_.printed = std::move(printed);
  }
  if (const auto* failure = std::get_if<Verdict>(&reply)) return *failure;
  const Json& body = std::get<Json>(reply);
  CallReport report;
  try {
    if (is_profiling(kind)) return read_profile(body);
    report = {body.at("outputs"),
              body.at("launches"),
              {optional_number(body.at("device_us")), 0,
               optional_number(body.at("own_kernel_share")), optional_field<Basis>(body, "basis")},
              truncate_text(body.at("ignored_error").get<std::string>(), max_message_bytes),
              truncate_text(body.value("unwritten_output", ""), max_message_bytes),
              body.value("peak_bytes", 0.0),
              body.value("may_steer_by_values", false),
              body.value("steps", Json()),
              body.at("library_work"),
              body.at("library_results"),
              body.value("had_huge_garbage", false),
              body.value("had_coarse_halves", false)};
  } catch (const std::exception&) {
    return interference();
  }
  if (!is_plausible(report.time, timing_source_)) return interference();
  return report;
}

}  // namespace warpmark
