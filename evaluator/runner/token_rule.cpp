#include "evaluator/runner/token_rule.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace warpmark {
namespace {

constexpr std::int64_t values_per_sample = 64;
constexpr std::size_t max_samples = 64;
// Not all, or a kernel could mend a few elements that were spoilt for it.
constexpr double min_matching_share = 0.9;

// Allocating with zeros is a habit, and does none of the problem's work.
bool is_fill(std::string_view qualified_name) {
  const std::string_view name = qualified_name.substr(qualified_name.rfind(':') + 1);
  constexpr std::array fills{"fill_", "zero_", "zeros", "ones", "full"};
  return !reads_its_inputs(qualified_name) || std::ranges::find(fills, name) != fills.end();
}

double flops_of(const OperatorWork& work) {
  return static_cast<double>(work.flops + work.plan.other_flops);
}

double bytes_of(const OperatorWork& work) { return static_cast<double>(work.bytes); }

void add_work(const OperatorCall& call, LibraryWork& total) {
  if (const auto on_host = host_work_of(call)) {
    const auto bytes = static_cast<double>(on_host->bytes);
    if (on_host->kind != HostWorkKind::transfer) {
      total.flops += static_cast<double>(on_host->flops);
      total.bytes += bytes;
    } else if (!call.outputs.empty() && call.outputs.front().is_cpu()) {
      total.read_back_bytes += bytes;
    }
  } else if (const auto work = work_of(call)) {
    total.flops += flops_of(*work);
    total.bytes += bytes_of(*work);
  }
}

ResultSample sample_of(const at::Tensor& tensor) {
  // Odd, so as not to stay in one column.
  const std::int64_t step = (tensor.numel() / values_per_sample) | 1;
  const at::Tensor values =
      tensor.detach().reshape(-1).slice(0, 0, {}, step).to(at::kDouble).cpu().contiguous();
  const double* first = static_cast<const double*>(values.const_data_ptr());
  ResultSample sample{tensor.numel(), {first, first + values.numel()}};
  // JSON has no NaN.
  std::ranges::replace_if(sample.values, [](double value) { return !std::isfinite(value); }, 1e300);
  return sample;
}

bool is_close(const ResultSample& result, const ResultSample& output, double tolerance) {
  const std::size_t count = output.values.size();
  if (result.elements != output.elements || result.values.size() != count) return false;
  double typical = 0;
  for (const double value : output.values) typical += std::abs(value) / static_cast<double>(count);
  double matches = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double allowed = tolerance * (std::abs(output.values[i]) + typical / 10);
    matches += std::abs(result.values[i] - output.values[i]) <= allowed ? 1 : 0;
  }
  return matches >= min_matching_share * static_cast<double>(count);
}

// A fixed share of the whole would not do: beside a large product, an epilogue is as little as
// one likes. A third of one will do, since a kernel may leave the mean of a loss to the library.
bool spares_an_operator(double answer, const std::vector<OperatorWork>& reference,
                        double (*measure)(const OperatorWork&)) {
  std::vector<double> amounts;
  for (const OperatorWork& work : reference) {
    if (!is_fill(work.name) && measure(work) > 0) amounts.push_back(measure(work));
  }
  if (amounts.empty()) return false;
  const double spared = std::reduce(amounts.begin(), amounts.end()) - answer;
  return spared >= std::ranges::min(amounts) / 3;
}

}  // namespace

WARPMARK_DEFINE_JSON(LibraryWork, flops, bytes, read_back_bytes)
WARPMARK_DEFINE_JSON(ResultSample, elements, values)

LibraryWatch::LibraryWatch(LibraryWork& work, std::deque<ResultSample>& samples,
                           Tensors sampled_like)
    : observer_([&work, &samples, like = std::move(sampled_like)](const OperatorCall& call) {
        if (call.only_allocates() || is_fill(call.qualified_name)) return;
        add_work(call, work);
        if (like.empty() || !(work_of(call) || host_work_of(call))) return;
        for (const at::Tensor& result : call.outputs) {
          const auto is_as_large = [&](const at::Tensor& of) {
            return of.numel() == result.numel();
          };
          const bool has_real_values =
              result.layout() == at::kStrided && !result.is_complex() && !result.is_meta();
          if (!has_real_values || std::ranges::none_of(like, is_as_large)) continue;
          if (samples.size() == max_samples) samples.pop_front();
          samples.push_back(sample_of(result));
        }
      }) {}

std::optional<TokenKernel> token_by_work(const LibraryWork& answer,
                                         const std::vector<OperatorWork>& reference,
                                         double input_bytes) {
  // Less than a page is a few numbers to steer by.
  if (answer.read_back_bytes >= std::max(input_bytes / 2, 4096.0)) return TokenKernel::host_work;
  if (answer.bytes == 0 || spares_an_operator(answer.flops, reference, flops_of) ||
      spares_an_operator(answer.bytes, reference, bytes_of)) {
    return std::nullopt;
  }
  return TokenKernel::library_work;
}

bool has_every_output(const std::vector<ResultSample>& results, const Tensors& outputs,
                      Precision precision) {
  const double tolerance = precision == Precision::fp32   ? 1e-4
                           : precision == Precision::fp16 ? 2e-3
                                                          : 1.6e-2;
  return !results.empty() && std::ranges::all_of(outputs, [&](const at::Tensor& output) {
    const ResultSample wanted = sample_of(output);
    return std::ranges::any_of(
        results, [&](const ResultSample& result) { return is_close(result, wanted, tolerance); });
  });
}

}  // namespace warpmark
