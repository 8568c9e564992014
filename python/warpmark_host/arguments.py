"""Nested Python values as the flat lists of tensors that cross between processes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch

_SCALAR_TYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}


def flatten(arguments: Sequence[Any], names: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The layout of forward's arguments, and their tensors and numbers, named and in order."""
    leaves: dict[str, Any] = {}

    def layout_of(value: Any, name: str) -> Any:
        if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
            value = value.item()
        if isinstance(value, torch.Tensor) or type(value) in _SCALAR_TYPES:
            leaves[name] = value
            return ["tensor" if isinstance(value, torch.Tensor) else "number", len(leaves) - 1]
        if isinstance(value, (list, tuple)):
            items = [layout_of(item, f"{name}.{i}") for i, item in enumerate(value)]
            return ["list" if isinstance(value, list) else "tuple", items]
        if isinstance(value, dict) and all(isinstance(key, (str, int)) for key in value):
            return ["dict", [[key, layout_of(value[key], f"{name}.{key}")] for key in value]]
        if isinstance(value, torch.dtype):
            return ["dtype", str(value).removeprefix("torch.")]
        if value is None or isinstance(value, str):
            return ["constant", value]
        raise TypeError(
            f"get_inputs gives {type(value)} for '{name}'; inputs must be tensors, "
            "numbers, strings, types or None, or lists, tuples and dictionaries of them"
        )

    return json.dumps([layout_of(*pair) for pair in zip(arguments, names)]), leaves


def as_tensor(number: bool | int | float) -> torch.Tensor:
    return torch.tensor(number, dtype=_SCALAR_TYPES[type(number)], device="cpu")


def rebuild(layout: str, inputs: Sequence[torch.Tensor]) -> list[Any]:
    """The arguments of forward. A number comes as a tensor on the CPU."""

    def value_of(node: Any) -> Any:
        kind, content = node
        if kind == "tensor":
            return inputs[content]
        if kind == "number":
            return inputs[content].item()
        if kind in ("list", "tuple"):
            items = [value_of(item) for item in content]
            return items if kind == "list" else tuple(items)
        if kind == "dict":
            return {key: value_of(item) for key, item in content}
        return getattr(torch, content) if kind == "dtype" else content

    return [value_of(node) for node in json.loads(layout)]


def tensors_of(result: Any) -> list[torch.Tensor]:
    """The tensors in what forward returned, in order. None is left out."""
    if isinstance(result, torch.Tensor):
        return [result]
    if result is None:
        return []
    if not isinstance(result, (list, tuple, Mapping)):
        raise TypeError(f"forward must return tensors, but returns a {type(result).__name__}")
    items: Iterable[Any] = result.values() if isinstance(result, Mapping) else result
    return [tensor for item in items for tensor in tensors_of(item)]
