// The Manhattan distance from each row of one matrix to each row of another.
#include <warpmark/problem.h>

const int64_t m = warpmark::dim("m", {.full = 1024, .small = 37});
const int64_t n = warpmark::dim("n", {.full = 1024, .small = 50});
const int64_t features = warpmark::dim("features", {.full = 256, .small = 70});

void declare(warpmark::Problem& problem) {
  problem.input("a", {m, features});
  problem.input("b", {n, features});
}

torch::Tensor forward(torch::Tensor a, torch::Tensor b) {
  return (a.unsqueeze(1) - b.unsqueeze(0)).abs().sum(2);
}
