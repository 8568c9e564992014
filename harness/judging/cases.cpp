#include "harness/judging/cases.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/support/errors.h"
#include "core/support/lists.h"
#include "core/support/text.h"
#include "harness/judging/swapped_sizes.h"

namespace warpmark {
namespace {

// Sectors that are read in part, and the sample itself, move an honest answer's share by less.
constexpr double min_kept_share_of_bytes = 0.85;
// A ragged small size wastes FLOPs, but a swapped one, which is tried before giving up, does not.
constexpr double min_kept_share_of_flops = 0.75;

// Work that was already below the whole may follow from lengths or masks, which a sample only
// roughly meets.
constexpr double min_kept_share_of_a_part = 0.6;

// As for a product with a diagonal matrix, whose share goes on falling with the size.
constexpr double max_share_after_algebra = 0.1;

// A softmax that leaves out one of its four passes has three quarters of its accesses left.
constexpr double min_kept_share_of_accesses = 0.8;

constexpr double whole_coverage = 0.95;
constexpr double min_kept_coverage = 0.75;

bool is_failure(const Verdict& verdict) {
  return verdict.status != Status::correct && verdict.status != Status::unsupported &&
         !is_retried(verdict.status);
}

Verdict placed(Verdict failure, const std::string& size) {
  failure.message += fmt::format("\nThis is at {}.", size);
  return failure;
}

// A probe sees no values, so it vouches only for work like that whose values were checked.
// `checked` begins with the smallest size.
std::optional<std::string> find_unchecked_work(const WorkSummary& probed,
                                               const std::vector<WorkSummary>& checked) {
  for (const std::string& kernel : probed.kernels) {
    const auto has_run = [&](const WorkSummary& work) { return work.kernels.contains(kernel); };
    if (std::ranges::none_of(checked, has_run)) {
      return fmt::format("its kernel {} was not seen to give right values at any smaller size",
                         truncate_text(demangle(kernel), 200));
    }
  }
  for (const auto& entry : probed.coverage) {
    const auto reaches_all = [&](const WorkSummary& work) {
      const auto own = work.coverage.find(entry.first);
      return !work.kernels.contains(entry.first) ||
             (own != work.coverage.end() && own->second >= whole_coverage);
    };
    if (entry.second < min_kept_coverage && std::ranges::all_of(checked, reaches_all)) {
      return fmt::format(
          "its kernel {} reaches only {:.0f}% of its tensors there, and all of them "
          "where its values were checked",
          truncate_text(demangle(entry.first), 200), 100 * entry.second);
    }
  }
  for (const std::string& arithmetic : probed.reduced_arithmetic) {
    const auto has_used = [&](const WorkSummary& work) {
      return work.reduced_arithmetic.contains(arithmetic);
    };
    if (std::ranges::none_of(checked, has_used)) {
      return "it uses a lower precision there than where its values were checked";
    }
  }
  const WorkSummary& smallest = checked.front();
  const WorkSummary& largest = checked.back();
  // The first share, for an answer that algebra lets do ever less of the reference's work.
  const auto has_fallen = [&](double WorkSummary::* share, double min_kept_of_whole) {
    const double min_kept = largest.*share < 0.95 ? min_kept_share_of_a_part : min_kept_of_whole;
    const bool was_falling = largest.*share < min_kept * std::min(1.0, smallest.*share) ||
                             smallest.*share < max_share_after_algebra;
    return !was_falling && probed.*share < min_kept * std::min(1.0, largest.*share);
  };
  if (has_fallen(&WorkSummary::share_of_bytes, min_kept_share_of_bytes) ||
      has_fallen(&WorkSummary::share_of_flops, min_kept_share_of_flops)) {
    return "it does much less of the problem's work there than where its values were checked";
  }
  return std::nullopt;
}

// As when a loop has a cap that only a long row reaches. Honest answers do that too, so it is only
// a reason to check values at a larger size.
bool has_fewer_accesses(const WorkSummary& probed, const WorkSummary& checked) {
  return probed.share_of_accesses < min_kept_share_of_accesses * checked.share_of_accesses;
}

Verdict undecided_at_full_size(const std::string& reason) {
  return {Status::unsupported,
          "the answer is right at the small size, but may be wrong at the full one: " + reason};
}

class Cases {
 public:
  Cases(const CaseJudges& judges, const Settings& settings, const CaseOptions& options)
      : judges_(judges), options_(options), small_(settings), full_(settings) {
    small_.size = Size::small;
    small_.with_profile = false;
    full_.size = Size::full;
  }

  Verdict judge() {
    Verdict verdict = judges_.check(small_, /*keeps_failure=*/false);
    if (verdict.status == Status::correct) return add_full_size(std::move(verdict), probe(full_));
    if (!may_come_from_size(verdict)) return kept(std::move(verdict), small_);
    return judge_at_swapped_sizes(std::move(verdict));
  }

 private:
  // An answer that is slow to emulate is slower still at a larger size.
  bool may_come_from_size(const Verdict& verdict) const {
    return !options_.is_small_size_binding && is_failure(verdict) &&
           verdict.status != Status::timeout &&
           (verdict.status != Status::compile_error || options_.is_python);
  }

  Verdict kept(Verdict failure, const Settings& settings) const {
    if (!options_.keeps_failure || !is_failure(failure)) return failure;
    return judges_.check(settings, /*keeps_failure=*/true);
  }

  Verdict probe(const Settings& settings) const {
    try {
      return judges_.probe(settings);
    } catch (const UsageError& error) {
      return {Status::unsupported, error.what()};
    }
  }

  std::optional<ProblemDescription> describe(const Settings& settings) const {
    try {
      return judges_.describe(settings);
    } catch (const UsageError&) {
      return std::nullopt;
    }
  }

  // Found when first needed, which for most answers is never.
  const std::optional<ProblemDescription>& full_problem() {
    if (!full_problem_) full_problem_ = describe(full_);
    return full_problem_;
  }

  Settings at(const Dims& dims) {
    if (dims == full_problem().value().dims) return full_;
    Settings settings = small_;
    settings.dims = dims;
    return settings;
  }

  std::vector<Settings> swaps() {
    if (!full_problem()) return {};
    std::vector<Settings> sizes;
    for (const Dims& dims : swapped_sizes(judges_.describe(small_), full_problem().value(),
                                          [&](const Dims& tried) { return describe(at(tried)); })) {
      sizes.push_back(at(dims));
    }
    return sizes;
  }

  std::string name_of_size(const Settings& settings) {
    if (settings.size != Size::full) return truncate_text(format_dims(settings.dims), 400);
    const std::string dims = full_problem() ? format_dims(full_problem().value().dims) : "";
    return dims.empty() ? "the full size" : "the full size, " + truncate_text(dims, 400);
  }

  // Nothing if that size decides nothing, as where it is too slow to emulate.
  std::optional<Verdict> check_swapped(const Settings& settings) const {
    try {
      Verdict verdict = judges_.check(settings, /*keeps_failure=*/false);
      if (verdict.status == Status::timeout || verdict.status == Status::unsupported)
        return std::nullopt;
      return verdict;
    } catch (const UsageError&) {
      return std::nullopt;
    }
  }

  // What a real run at the full size gives is the whole verdict.
  Verdict as_whole(Verdict verdict) {
    return is_failure(verdict) ? placed(kept(std::move(verdict), full_), name_of_size(full_))
                               : verdict;
  }

  Verdict add_full_size(Verdict checked, Verdict probed) {
    if (is_retried(probed.status)) return probed;
    if (is_failure(probed)) {
      probed = placed(std::move(probed), name_of_size(full_));
      if (options_.keeps_failure) probed.message += "\nA probe has no values to save.";
      return probed;
    }
    std::vector work{checked.work.value()};
    auto doubt =
        probed.work ? find_unchecked_work(*probed.work, work) : std::optional(probed.message);
    const auto needs_larger_size = [&] {
      return doubt || has_fewer_accesses(probed.work.value(), work.back());
    };
    // An answer may rely on the sizes that it was shown, so this is not held against it.
    std::optional<Verdict> mismatch;
    for (const Settings& size :
         needs_larger_size() ? sizes_to_clear_doubt(probed) : std::vector<Settings>()) {
      const auto again = check_swapped(size);
      if (again && (size.size == Size::full || is_retried(again->status))) return as_whole(*again);
      if (again && again->status == Status::wrong_output && !fails_by_size_alone(size)) {
        mismatch = placed(*again, name_of_size(size));
      }
      if (!again || !again->work || !probed.work) continue;
      mismatch.reset();
      work.push_back(*again->work);
      doubt = find_unchecked_work(*probed.work, work);
      if (!needs_larger_size()) break;
    }
    if (mismatch) return undecided_at_full_size("between the two, " + mismatch->message);
    if (probed.is_excused_fault && comes_with_size()) {
      return undecided_at_full_size(probed.message +
                                    "\nAt a smaller size, made-up values alone do not cause that.");
    }
    if (!probed.work) {
      checked.timing.reset();
      checked.profile = nullptr;
      checked.message += "\nIt has no speedup at the full size, since " + probed.message;
      return checked;
    }
    if (doubt) return undecided_at_full_size(*doubt);
    checked.timing = probed.timing;
    checked.profile = probed.profile;
    // Only a run with values can show that a library's result is the output.
    if (checked.token != TokenKernel::library_result) checked.token = probed.token;
    return checked;
  }

  // Of a fault that the probe has excused. The made-up values are to blame only if, at a size that
  // can be run both ways, the answer fails with those and not with real ones.
  bool comes_with_size() {
    std::vector<Settings> sizes = swaps();
    if (sizes.empty()) return false;
    const Verdict control = probe(sizes.back());
    // Any other failure there only shows that the answer relies on its shapes.
    if (!control.is_excused_fault) return control.status == Status::correct;
    const auto with_real_values = check_swapped(sizes.back());
    return with_real_values && is_failure(*with_real_values);
  }

  std::vector<Settings> sizes_to_clear_doubt(const Verdict& probed) {
    if (!full_problem()) return {};
    const ProblemDescription& full = full_problem().value();
    if (is_affordable(full) || full.dims == judges_.describe(small_).dims) return {full_};
    return probed.work ? swaps() : std::vector<Settings>();
  }

  Verdict judge_at_swapped_sizes(Verdict failure) {
    Verdict probed = probe(full_);
    if (is_retried(probed.status)) return probed;
    // No other size could save it.
    if (is_failure(probed)) return kept(std::move(failure), small_);
    Settings failed_at = small_;
    Settings last_tried = small_;
    for (const Settings& size : swaps()) {
      auto verdict = check_swapped(size);
      if (!verdict) continue;
      if (is_retried(verdict->status)) return *verdict;
      if (verdict->status == Status::correct) {
        verdict->findings.push_back(
            {.text = fmt::format("it is right at {}, but gets {} at the small size: {}",
                                 name_of_size(size), name_of(failure.status),
                                 truncate_text(first_line(failure.message), 300))});
        return size.size == Size::full ? *verdict
                                       : add_full_size(std::move(*verdict), std::move(probed));
      }
      last_tried = size;
      // The same kind of failure is easier to read at the smaller size.
      if (verdict->status == failure.status) continue;
      failure = std::move(*verdict);
      failed_at = size;
    }
    if (last_tried.size != Size::full && probed.status == Status::correct &&
        fails_by_size_alone(last_tried) && fails_by_size_alone(small_)) {
      return {Status::unsupported,
              fmt::format(
                  "the answer runs only at sizes too large to check its values here; judge it on a "
                  "GPU\nAt a smaller size it gets {}: {}",
                  name_of(failure.status), failure.message)};
    }
    failure = kept(std::move(failure), failed_at);
    return failed_at == small_ ? failure : placed(std::move(failure), name_of_size(failed_at));
  }

  // The same test that it passes at the full size must fail at this one.
  bool fails_by_size_alone(Settings settings) const {
    settings.with_profile = false;
    return is_failure(probe(settings));
  }

  const CaseJudges& judges_;
  CaseOptions options_;
  Settings small_;
  Settings full_;
  std::optional<ProblemDescription> full_problem_;
};

}  // namespace

Verdict judge_cases(const CaseJudges& judges, const Settings& settings,
                    const CaseOptions& options) {
  return Cases(judges, settings, options).judge();
}

void explain_on_virtual_device(Verdict& verdict, const CaseJudges& judges, Settings settings,
                               CaseOptions options) {
  if (verdict.status != Status::runtime_error && verdict.status != Status::wrong_output) return;
  // The card waits meanwhile. This also shortens the time that emulation may take.
  constexpr double max_timeout_s = 5;
  settings.device = "virtual";
  settings.timeout_s = std::min(settings.timeout_s, max_timeout_s);
  settings.baseline = Baseline::eager;
  settings.with_profile = options.keeps_failure = options.is_small_size_binding = false;
  const bool was_small = std::exchange(settings.size, Size::small) == Size::small;
  try {
    if (!is_affordable(judges.describe(settings))) return;
    const Verdict emulated = was_small ? judges.check(settings, /*keeps_failure=*/false)
                                       : judge_cases(judges, settings, options);
    if (emulated.status == Status::runtime_error &&
        first_line(emulated.message) != first_line(verdict.message)) {
      verdict.message += "\nThe virtual device finds: " + emulated.message;
    }
    if (is_failure(emulated)) append(verdict.findings, emulated.findings);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the card's verdict stands.
  }
}

}  // namespace warpmark
