import torch
from torch import nn


class Model(nn.Module):
    """A scale for each column, then a sigmoid."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(columns))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.sigmoid(x * self.scale)


rows = 8192
columns = 8192


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(rows, columns)]


def get_init_inputs() -> list[int]:
    return [columns]
