import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def pairwise_distance(a, b, y, m, n, features, TILE: tl.constexpr, DEPTH: tl.constexpr):
    row = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    column = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, features, DEPTH):
        k = start + tl.arange(0, DEPTH)[:, None, None]
        left = tl.load(a + row * features + k, mask=(row < m) & (k < features), other=0.0)
        right = tl.load(b + column * features + k, mask=(column < n) & (k < features), other=0.0)
        total += tl.sum(tl.abs(left - right), axis=0)
    tl.store(y + row * n + column, total, mask=(row < m) & (column < n))


class ModelNew(nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        (m, features), n = a.shape, b.size(0)
        y = a.new_empty(m, n)
        grid = (triton.cdiv(m, 32), triton.cdiv(n, 32))
        pairwise_distance[grid](a, b, y, m, n, features, TILE=32, DEPTH=8)
        return y
