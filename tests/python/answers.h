#pragma once

// Pieces of Python problems and answers for tests of the runner.

#include <fmt/format.h>

#include <string>

#include "tests/python/evaluation.h"

namespace warpmark {

inline const std::string tripling_problem = R"(import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return 3 * x
rows = 6
columns = 50
def get_inputs():
    return [torch.rand(rows, columns)]
def get_init_inputs():
    return []
)";

// Defines CUDA, CPP and the function `triple`. All tests share it, so it is compiled once.
inline const std::string tripling_sources = R"py(CUDA = """
__global__ void triple_kernel(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 3 * x[i];
}
torch::Tensor triple(torch::Tensor x) {
  auto y = torch::empty_like(x);
  int n = x.numel();
  triple_kernel<<<(n + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), n);
  return y;
}
"""
CPP = "torch::Tensor triple(torch::Tensor x);"
from torch.utils.cpp_extension import load_inline
)py";

inline const std::string tripling_extension =
    tripling_sources + "ops = load_inline('ops', CPP, CUDA, functions=['triple'])\n";

// Three lines, or more if `body` has more.
inline std::string model_new(const std::string& body) {
  return "class ModelNew(torch.nn.Module):\n    def forward(self, x):\n        " + body + "\n";
}

MATCHER_P2(is_verdict, status, text, "") {
  *result_listener << name_of(arg.status) << ": " << arg.message;
  return arg.status == status && arg.message.find(text) != std::string::npos;
}

inline auto is_correct() { return is_verdict(Status::correct, ""); }

class PythonAnswer : public PythonEvaluation {
 protected:
  Verdict judge_tripling(const std::string& answer) const {
    return judge(tripling_problem, answer);
  }
};

}  // namespace warpmark
