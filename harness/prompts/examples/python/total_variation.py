import torch
from torch import nn


class Model(nn.Module):
    """The total variation of each row: the sum of the distances between neighbours."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x[:, 1:] - x[:, :-1]).abs().sum(1)


rows = 32768
length = 4096


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(rows, length)]


def get_init_inputs() -> list[int]:
    return []
