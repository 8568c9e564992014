import torch
from torch import nn


class Model(nn.Module):
    """A shift for each feature, then a softsign."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.shift = nn.Parameter(torch.randn(features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        shifted = x + self.shift
        return shifted / (1 + shifted.abs())


batch_size = 48
features = 200


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, features)]


def get_init_inputs() -> list[int]:
    return [features]
