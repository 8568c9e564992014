import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def total_variation(x, y, length, BLOCK: tl.constexpr):
    row = x + tl.program_id(0).to(tl.int64) * length
    sums = tl.zeros((BLOCK,), tl.float32)
    for start in range(1, length, BLOCK):
        index = start + tl.arange(0, BLOCK)
        is_inside = index < length
        before = tl.load(row + index - 1, mask=is_inside, other=0.0)
        sums += tl.abs(tl.load(row + index, mask=is_inside, other=0.0) - before)
    tl.store(y + tl.program_id(0), tl.sum(sums))


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = x.new_empty(x.size(0))
        total_variation[(x.size(0),)](x, y, x.size(1), BLOCK=1024)
        return y
