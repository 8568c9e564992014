import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def scaled_sigmoid(x, scale, y, count, columns, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    is_inside = index < count
    scaled = tl.load(x + index, mask=is_inside) * tl.load(scale + index % columns)
    tl.store(y + index, tl.sigmoid(scaled), mask=is_inside)


class ModelNew(nn.Module):
    def __init__(self, columns: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(columns))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        grid = (triton.cdiv(x.numel(), 1024),)
        scaled_sigmoid[grid](x, self.scale, y, x.numel(), x.size(1), BLOCK=1024)
        return y
