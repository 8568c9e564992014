// A learned gate for each channel blends two images, and the result is squared.
#include <warpmark/problem.h>

const int64_t batch_size = warpmark::dim("batch_size", {.full = 64, .small = 3});
const int64_t channels = warpmark::dim("channels", {.full = 96, .small = 10});
const int64_t side = warpmark::dim("side", {.full = 224, .small = 19});

void declare(warpmark::Problem& problem) {
  problem.input("a", {batch_size, channels, side, side});
  problem.input("b", {batch_size, channels, side, side});
  problem.parameter("gate", {channels, 1, 1}, warpmark::Init::zeros);
  problem.parameter("shift", {channels, 1, 1}, warpmark::Init::zeros);
}

torch::Tensor forward(torch::Tensor a, torch::Tensor b, const warpmark::Weights& w) {
  const torch::Tensor gate = torch::sigmoid(w["gate"]);
  return torch::square(gate * a + (1 - gate) * b + w["shift"]);
}
