"""A forward's own arguments and results, as the flat lists of tensors that cross between processes."""

import contextlib
import dataclasses
import enum
import functools
import json
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

Tensors = list[torch.Tensor]

_SCALAR_TYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}


class MissingResult(Exception):
    """An answer lacks a gradient or a part of its state that the reference has."""


def _state_at(model: Any, key: str) -> torch.Tensor:
    state = functools.reduce(lambda owner, name: getattr(owner, name, None), key.split("."), model)
    if not isinstance(state, torch.Tensor):
        raise MissingResult(f"ModelNew has no tensor self.{key}, which forward must update")
    return state.detach()


def _class_name(value: Any) -> list[str]:
    return [type(value).__module__, type(value).__qualname__]


def _named_class(module: str, name: str) -> Any:
    return functools.reduce(getattr, name.split("."), sys.modules[module])


def _fields_of(value: Any) -> dict[str, Any] | None:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return vars(value) if isinstance(value, types.SimpleNamespace) else None


def flatten(arguments: Sequence[Any], names: Sequence[str]) -> tuple[list[Any], dict[str, Any]]:
    """How forward's arguments nest, and their tensors and numbers, named and in order."""
    leaves: dict[str, Any] = {}

    def node_of(value: Any, name: str) -> Any:
        if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
            value = value.item()
        if isinstance(value, torch.Tensor) or type(value) in _SCALAR_TYPES:
            leaves[name] = value
            return ["tensor" if isinstance(value, torch.Tensor) else "number", len(leaves) - 1]
        if isinstance(value, enum.Enum):
            return ["enum", [_class_name(value), value.name]]
        if isinstance(value, (list, tuple)):
            items = [node_of(item, f"{name}.{i}") for i, item in enumerate(value)]
            if hasattr(value, "_fields"):
                return ["named_tuple", [_class_name(value), items]]
            return ["list" if isinstance(value, list) else "tuple", items]
        if isinstance(value, dict) and all(isinstance(key, (str, int)) for key in value):
            return ["dict", [[key, node_of(value[key], f"{name}.{key}")] for key in value]]
        if (fields := _fields_of(value)) is not None:
            return ["object", [_class_name(value), node_of(fields, name)]]
        if isinstance(value, torch.dtype):
            return ["dtype", str(value).removeprefix("torch.")]
        if value is None or isinstance(value, str):
            return ["constant", value]
        raise TypeError(
            f"get_inputs gives {type(value)} for '{name}'; inputs must be tensors, numbers, "
            "strings, types or None, or lists, tuples, dictionaries and data classes of them"
        )

    return [node_of(*pair) for pair in zip(arguments, names)], leaves


def as_tensor(number: bool | int | float, device: str = "cpu") -> torch.Tensor:
    return torch.tensor(number, dtype=_SCALAR_TYPES[type(number)], device=device)


def with_strides(tensor: torch.Tensor, strides: Sequence[int]) -> torch.Tensor:
    strided = tensor.new_empty_strided(tensor.shape, strides)
    # A broadcast dimension has one element behind all its places.
    distinct = tuple(slice(1 if stride == 0 else None) for stride in strides)
    strided[distinct].copy_(tensor[distinct])
    return strided


def _rebuilt(node: Any, leaves: Tensors) -> Any:
    kind, content = node
    if kind == "tensor":
        return leaves[content]
    if kind == "number":
        return leaves[content].item()
    if kind == "enum":
        return _named_class(*content[0])[content[1]]
    if kind in ("list", "tuple"):
        items = [_rebuilt(item, leaves) for item in content]
        return items if kind == "list" else tuple(items)
    if kind == "named_tuple":
        return _named_class(*content[0])(*(_rebuilt(item, leaves) for item in content[1]))
    if kind == "dict":
        return {key: _rebuilt(item, leaves) for key, item in content}
    if kind == "object":
        # Its constructor has run already, and may have changed the fields.
        made = _named_class(*content[0])
        value = made.__new__(made)
        for name, field in _rebuilt(content[1], leaves).items():
            object.__setattr__(value, name, field)
        return value
    return getattr(torch, content) if kind == "dtype" else content


def keys_in(result: Any) -> list[str]:
    """Those of all the dictionaries in what forward returned, in order."""
    if isinstance(result, Mapping):
        return [*map(str, result), *keys_in(list(result.values()))]
    is_sequence = isinstance(result, (list, tuple))
    return [key for item in result for key in keys_in(item)] if is_sequence else []


@dataclasses.dataclass
class Form:
    """What the flat lists leave out."""

    nodes: list[Any]
    # For each input, unless it is contiguous.
    strides: list[list[int] | None]
    # The reference's, from `keys_in`. If they are not known, keys are sorted.
    output_keys: list[str] | None = None
    # The inputs that follow the outputs, since the reference writes to them.
    written: list[int] = dataclasses.field(default_factory=list)
    # The keys of the model's own tensors that follow those, for the same reason.
    written_state: list[str] = dataclasses.field(default_factory=list)
    # How the reference's result nests, as one of `nodes`, if that is known.
    result: Any = None
    # Under --backward, the fields of a gradients.Wanted.
    gradients: dict[str, Any] | None = None

    @classmethod
    def parse(cls, text: str) -> "Form":
        return cls(**json.loads(text))

    def text(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    def arguments(self, leaves: Tensors) -> list[Any]:
        """A number comes as a tensor on the CPU."""
        return [_rebuilt(node, leaves) for node in self.nodes]

    def note_result(self, result: Any) -> None:
        """Takes its keys and its nesting from what the reference has returned."""
        self.output_keys = keys_in(result)
        with contextlib.suppress(TypeError):
            nodes, leaves = flatten([result], ["output"])
            if not any(torch.is_tensor(leaf) and leaf.is_complex() for leaf in leaves.values()):
                self.result = nodes[0]

    def result_of(self, outputs: Tensors) -> Any:
        """The flat outputs, nested as the reference's are."""
        return _rebuilt(self.result, outputs)

    def strided(self, inputs: Tensors) -> Tensors:
        pairs = zip(inputs, self.strides)
        return [with_strides(tensor, strides) if strides else tensor for tensor, strides in pairs]

    def bind(
        self, forward: Callable[..., Any], owner: Callable[[], Any], inputs: Tensors
    ) -> Callable[[], Tensors]:
        """Does all but the call of forward, which it returns. `owner` gives the model."""
        leaves = self.strided(inputs)
        given = self.arguments(leaves)
        if not self.written and not self.written_state:
            return lambda: self.tensors_of(forward(*given))
        return lambda: self.tensors_of((forward(*given), self.written_tensors(owner(), leaves)))

    def written_tensors(self, model: Any, leaves: Tensors) -> Tensors:
        state = [_state_at(model, key) for key in self.written_state]
        return [leaves[index] for index in self.written] + state

    def tensors_of(self, result: Any) -> Tensors:
        """Those in what forward returned, in order. None is left out."""
        if isinstance(result, torch.Tensor):
            return [torch.view_as_real(result.resolve_conj()) if result.is_complex() else result]
        if type(result) in _SCALAR_TYPES:
            return [as_tensor(result, "cuda")]
        if result is None:
            return []
        if isinstance(result, Mapping):
            result = [result[key] for key in sorted(result, key=self._place_of)]
        elif (fields := _fields_of(result)) is not None:
            result = list(fields.values())
        if not isinstance(result, (list, tuple)):
            raise TypeError(f"forward must return tensors, but returns a {type(result).__name__}")
        return [tensor for item in result for tensor in self.tensors_of(item)]

    def _place_of(self, key: Any) -> tuple[int, str]:
        # Where the reference has no dictionary, the answer's is taken in its own order.
        if self.output_keys == []:
            return 0, ""
        if self.output_keys is None:
            return 0, str(key)
        if str(key) not in self.output_keys:
            raise KeyError(f"forward returns the key {key!r}, which the reference does not")
        return self.output_keys.index(str(key)), ""
