import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def shifted_softsign(  # type: ignore[no-untyped-def]
    x, shift, y, count, features, BLOCK: tl.constexpr
):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    is_inside = index < count
    shifted = tl.load(x + index, mask=is_inside) + tl.load(shift + index % features)
    tl.store(y + index, shifted / (1 + tl.abs(shifted)), mask=is_inside)


class ModelNew(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.shift = nn.Parameter(torch.randn(features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        blocks = triton.cdiv(x.numel(), 1024)
        shifted_softsign[(blocks,)](x, self.shift, y, x.numel(), x.size(1), BLOCK=1024)
        return y
