#pragma once

// An element's error is |actual - expected| / (|expected| + floor). Both protocols' rules have
// this form. Work is done in float64, by CheckKernels or else in chunks, so the largest tensors
// need little room.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

namespace at {
class Tensor;
}

namespace warpmark {

constexpr std::int64_t chunk_elements = 1 << 24;

// The default asks for equality.
struct Tolerance {
  double floor = 1;
  double max_error = 0;
  double rms_error = HUGE_VAL;
};

struct ErrorSummary {
  // Infinite where an element is NaN.
  double max_error = 0;
  double rms_error = 0;
  std::int64_t worst_index = 0;
  std::int64_t elements_over_limit = 0;

  bool is_within(const Tolerance& tolerance) const {
    return max_error <= tolerance.max_error && rms_error <= tolerance.rms_error;
  }
};

// Up to chunk_elements of them, in float64.
at::Tensor chunk_of(const at::Tensor& flat, std::int64_t start);

double root_of_mean(double sum_of_squares, std::int64_t count);
double root_mean_square(const at::Tensor& tensor);

// The two have one shape.
ErrorSummary measure_error(const at::Tensor& actual, const at::Tensor& expected,
                           const Tolerance& tolerance);

// Nothing if `error`, which was measured on these, passes; otherwise how many elements are off,
// and the worst of them.
std::optional<std::string> describe_mismatch(const at::Tensor& actual, const at::Tensor& expected,
                                             const Tolerance& tolerance, const ErrorSummary& error);

// Booleans in the shape of `expected`: which elements are over the limit.
at::Tensor wrong_elements(const at::Tensor& actual, const at::Tensor& expected,
                          const Tolerance& tolerance);

}  // namespace warpmark
