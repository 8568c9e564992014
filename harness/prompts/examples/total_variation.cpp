// The total variation of each row: the sum of the distances between neighbours.
#include <warpmark/problem.h>

const int64_t rows = warpmark::dim("rows", {.full = 32768, .small = 45});
const int64_t length = warpmark::dim("length", {.full = 4096, .small = 300});

void declare(warpmark::Problem& problem) { problem.input("x", {rows, length}); }

torch::Tensor forward(torch::Tensor x) {
  return (x.slice(1, 1, length) - x.slice(1, 0, length - 1)).abs().sum(1);
}
