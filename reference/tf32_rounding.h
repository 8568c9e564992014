#pragma once

// The rounding test, which knows low precision by the shape of its errors and not by their size.

namespace at {
class Tensor;
}

namespace warpmark {

// With fewer elements, an honest error could follow their rounding by chance.
bool can_show_rounding(const at::Tensor& tensor);

// Both in float64. Tensor cores cut off the low bits of an operand that was not rounded first.
at::Tensor rounded_to_tf32(const at::Tensor& tensor);
at::Tensor cut_to_tf32(const at::Tensor& tensor);

// As widened(), but first rounded to TF32 if it can show that.
at::Tensor widened_through_tf32(const at::Tensor& tensor);

// What rounding to TF32 adds to each of `values`, in bfloat16.
at::Tensor effect_of_rounding(const at::Tensor& values);

// Sums over the elements, each of which is taken relative to |expected| + floor.
struct Regression {
  double error_squares = 0;
  double effect_squares = 0;
  double products = 0;
};

Regression regress(const at::Tensor& actual, const at::Tensor& expected, const at::Tensor& effect,
                   double floor);

// Whether the error of `actual` follows `effect`, the change in `expected` when something is
// rounded to TF32. That shows TF32 or half precision even where the tolerance would admit it.
bool follows_rounding(const at::Tensor& actual, const at::Tensor& expected,
                      const at::Tensor& effect, double floor);

}  // namespace warpmark
