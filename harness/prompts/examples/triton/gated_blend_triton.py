import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def gated_blend(a, b, gate, shift, y, channels, pixels, BLOCK: tl.constexpr):
    # A program stays within one plane, so it needs one gate and one shift.
    plane = tl.program_id(0)
    share = tl.sigmoid(tl.load(gate + plane % channels))
    pixel = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    is_inside = pixel < pixels
    index = plane.to(tl.int64) * pixels + pixel
    blend = share * tl.load(a + index, mask=is_inside)
    blend += (1 - share) * tl.load(b + index, mask=is_inside) + tl.load(shift + plane % channels)
    tl.store(y + index, blend * blend, mask=is_inside)


class ModelNew(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Parameter(torch.zeros(channels, 1, 1))
        self.shift = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        batch_size, channels, height, width = a.shape
        y = torch.empty_like(a)
        grid = (batch_size * channels, triton.cdiv(height * width, 1024))
        gated_blend[grid](a, b, self.gate, self.shift, y, channels, height * width, BLOCK=1024)
        return y
