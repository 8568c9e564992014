import torch
from torch import nn


class Model(nn.Module):
    """The Manhattan distance from each row of one matrix to each row of another."""

    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return (a.unsqueeze(1) - b.unsqueeze(0)).abs().sum(2)


m = 1024
n = 1024
features = 256


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(m, features), torch.rand(n, features)]


def get_init_inputs() -> list[int]:
    return []
