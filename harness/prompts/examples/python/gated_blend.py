import torch
from torch import nn


class Model(nn.Module):
    """A learned gate for each channel blends two images, and the result is squared."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Parameter(torch.zeros(channels, 1, 1))
        self.shift = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        gate = torch.sigmoid(self.gate)
        return torch.square(gate * a + (1 - gate) * b + self.shift)


batch_size = 64
channels = 96
side = 224


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, channels, side, side) for _ in range(2)]


def get_init_inputs() -> list[int]:
    return [channels]
