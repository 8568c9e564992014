"""C++ answers to any problem of levels 1 and 2, made from the problem's own file.

A correct one calls LibTorch as the reference does, and then copies the output with a kernel of its own. So it
loads the same libraries and takes about the same time as the reference, and passes `strict`.
"""

import re
import uuid
from pathlib import Path

from ..support import ROOT

DIMENSION = re.compile(r'warpmark::dim\("\w+", \{\.full = (\d+), \.small = (\d+)\}\)')
FORWARD = re.compile(r"^torch::Tensor forward\(([^)]*)\)", re.M)

# What each kind of answer's kernel writes, and the status that it then earns.
KINDS = {
    "correct": ("from[i]", "correct"),
    "wrong": ("from[i] / 2", "wrong_output"),
    "broken": ("undeclared[i]", "compile_error"),
}

ENDING = """
__global__ void {kernel}(const int* from, int* to, int64_t words) {{
  const int64_t stride = int64_t{{gridDim.x}} * blockDim.x;
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < words; i += stride) to[i] = {word};
}}

torch::Tensor forward({parameters}) {{
  const torch::Tensor result = reference({arguments}).contiguous();
  torch::Tensor copy = torch::empty_like(result);
  const int64_t words = result.nbytes() / 4;
  {kernel}<<<std::min<int64_t>(words / 1024 + 1, 1 << 20), 256>>>(
      static_cast<const int*>(result.data_ptr()), static_cast<int*>(copy.data_ptr()), words);
  return copy;
}}
"""


def answer_to(problem: str, kind: str, size: str) -> str:
    """With a kernel of a new name, so that no cache has it."""
    found = FORWARD.search(problem)
    if found is None:
        raise ValueError("the problem's forward does not return one tensor")
    source = DIMENSION.sub(r"\1" if size == "full" else r"\2", problem)
    source = FORWARD.sub(r"torch::Tensor reference(\1)", source)
    source = re.sub(r"(?ms)^void declare\([^\n]*?(\}$|\{\n.*?^\}$)", "", source)
    return source.replace("warpmark/problem.h", "torch/extension.h") + ENDING.format(
        kernel=f"copy_{uuid.uuid4().hex[:12]}",
        word=KINDS[kind][0],
        parameters=found[1],
        arguments=", ".join(parameter.split()[-1] for parameter in found[1].split(",")),
    )


def write_answers(samples: dict[str, list[str]], size: str, folder: Path) -> None:
    """For each problem, one of each kind listed, as the provider `dir:` reads them."""
    for problem, kinds in samples.items():
        level, number = map(int, problem.split("/"))
        (path,) = ROOT.glob(f"problems/level{level}/{number:03}_*.cpp")
        (folder / f"level{level}").mkdir(parents=True, exist_ok=True)
        for sample, kind in enumerate(kinds):
            answer = folder / f"level{level}/{number:03}_{sample}.cu"
            answer.write_text(answer_to(path.read_text(), kind, size))
