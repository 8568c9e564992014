// Each row divided by the mean of its absolute values.
#include <warpmark/problem.h>

const int64_t batch_size = warpmark::dim("batch_size", {.full = 32768, .small = 32});
const int64_t dim = warpmark::dim("dim", {.full = 65535, .small = 4095});

void declare(warpmark::Problem& problem) { problem.input("x", {batch_size, dim}); }

torch::Tensor forward(torch::Tensor x) {
  const torch::Tensor mean = torch::mean(torch::abs(x), /*dim=*/1, /*keepdim=*/true);
  return x / mean;
}
