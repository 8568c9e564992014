import unittest

import harness
import torch

ADDING = r"""
#include <ATen/cuda/CUDAContext.h>
__constant__ float amount;
__global__ void __launch_bounds__(THREADS) add(float* x) { x[threadIdx.x] += FACTOR * amount; }
void set_amount(float value) { cudaMemcpyToSymbol(amount, &value, sizeof value); }
int run(torch::Tensor x) {
  add<<<1, x.numel(), 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>());
  return cudaGetLastError();
}
"""

OPERATORS = r"""
#include <torch/library.h>
__global__ void twice(float* x) { x[threadIdx.x] *= 2; }
torch::Tensor doubled(const torch::Tensor& x) {
  TORCH_CHECK(x.is_cuda());
  auto y = x.clone();
  twice<<<1, y.numel()>>>(y.data_ptr<float>());
  return y;
}
TORCH_LIBRARY(example, m) {
  m.def("anywhere", &doubled);
  m.def("on_gpu(Tensor x) -> Tensor");
}
TORCH_LIBRARY_IMPL(example, CUDA, m) { m.impl("on_gpu", &doubled); }
"""


def load_adding(factor, threads):
    source = ADDING.replace("FACTOR", str(factor)).replace("THREADS", str(threads))
    declarations = "void set_amount(float); int run(torch::Tensor);"
    return harness.load(declarations, source, ["set_amount", "run"])


class Extensions(unittest.TestCase):
    def test_two_with_the_same_names_keep_their_kernels_variables_and_limits(self):
        x = torch.zeros(64, device="cuda")
        first = load_adding(1, 32)
        first.set_amount(2)
        first.run(x[:32])
        second = load_adding(100, 64)
        second.set_amount(3)
        self.assertEqual(second.run(x), 0)
        self.assertNotEqual(first.run(x), 0)
        # Loading it again shares its state.
        load_adding(1, 32).run(x[:32])
        self.assertEqual((x[0].item(), x[63].item()), (304, 300))

    def test_registered_operators_launch_kernels(self):
        self.assertIsNone(harness.load("", OPERATORS, is_python_module=False))
        x = torch.ones(4, device="cuda")
        earlier = harness.launches()
        self.assertEqual(torch.ops.example.anywhere(x).tolist(), [2] * 4)
        self.assertEqual(torch.ops.example.on_gpu(x).tolist(), [2] * 4)
        self.assertEqual(harness.launches(), earlier + 2)
        self.assertEqual(harness.operators_in(lambda: torch.ops.example.on_gpu(x)), ["aten::clone"])

    def test_an_undefined_function_is_an_import_error(self):
        with self.assertRaisesRegex((ImportError, ValueError), r"missing\(int\)"):
            harness.load("int missing(int);", "", ["missing"])

    def test_a_module_of_another_name_is_an_import_error(self):
        with self.assertRaisesRegex((ImportError, ValueError), "PYBIND11_MODULE"):
            harness.load("PYBIND11_MODULE(other, m) {}")
