// A scale for each column, then a sigmoid.
#include <warpmark/problem.h>

const int64_t rows = warpmark::dim("rows", {.full = 8192, .small = 24});
const int64_t columns = warpmark::dim("columns", {.full = 8192, .small = 100});

void declare(warpmark::Problem& problem) {
  problem.input("x", {rows, columns});
  problem.parameter("scale", {columns}, warpmark::Init::ones);
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  return torch::sigmoid(x * w["scale"]);
}
