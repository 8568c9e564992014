"""Keeps a forward in float64 where it names another floating type, or makes a tensor."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_CONVERSIONS = {"float", "half", "bfloat16"}
_DRAWS = {"rand", "randn", "rand_like", "randn_like", "normal", "bernoulli"}
_DRAWS_IN_PLACE = {"normal_", "uniform_", "bernoulli_", "exponential_"}


def _is_floating(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def _widened_type(value: Any) -> Any:
    if not isinstance(value, torch.dtype):
        return value
    return (
        torch.complex128
        if value.is_complex
        else torch.float64
        if value.is_floating_point
        else value
    )


class InFloat64(TorchFunctionMode):
    """Random numbers are drawn in `dtype`, since one seed gives other numbers in float64."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype

    def _narrowed(self, value: Any) -> Any:
        if _is_floating(value):
            return value.to(self._dtype)
        return self._dtype if value is torch.float64 else value

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        if name in _CONVERSIONS:
            return args[0].double()
        convert = self._narrowed if name in _DRAWS | _DRAWS_IN_PLACE else _widened_type
        result = function(*map(convert, args), **{k: convert(v) for k, v in (kwargs or {}).items()})
        if name in _DRAWS_IN_PLACE:
            return args[0].copy_(result)
        return result.double() if _is_floating(result) else result
