"""Follows the tensors that a constructor makes, operator by operator."""

import collections
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode

# The operator, the shape of its result, and how many such there were before. It names the same step
# when the constructor runs again.
StepId = tuple[Any, tuple[int, ...], int]

_FILLS = ("fill_", "zero_", "lift_fresh")


@dataclasses.dataclass(eq=False)
class Step:
    """An operator that wrote a whole tensor."""

    id: StepId
    # What it was computed from. None for values that are drawn, or constant.
    parent: "Step | None"
    size: int
    root_mean_square: float = 0.0
    # Where all elements are the same.
    constant: float | None = None
    # The weight of the reference that it equals.
    equals: str | None = None

    def lineage(self) -> list["Step"]:
        """From the first to this one."""
        steps = [self]
        while steps[-1].parent is not None:
            steps.append(steps[-1].parent)
        return steps[::-1]


def is_plain(value: Any) -> bool:
    return (
        type(value) in (torch.Tensor, torch.nn.Parameter)
        and value.layout == torch.strided
        and not value.is_meta
        and not value.is_complex()
        and value.numel() > 0
    )


def _storage_of(tensor: torch.Tensor) -> StorageWeakRef:
    return StorageWeakRef(tensor.untyped_storage())


def _sources(operator: Any, args: tuple[Any, ...]) -> Iterator[torch.Tensor]:
    name = operator.overloadpacket.__name__
    ignores_values = (
        name in _FILLS
        or name.endswith("_like")
        or name.startswith("new_")
        or torch.Tag.nondeterministic_seeded in operator.tags
    )
    if not ignores_values:
        yield from filter(is_plain, args[1:] if name == "copy_" else args)


class QuickDispatchMode(TorchDispatchMode):
    # Otherwise the first operator imports torch._dynamo, which takes a second.
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False


class History(QuickDispatchMode):
    """Calls `visit` with each step and its result, which it may overwrite."""

    def __init__(self, visit: Callable[[Step, torch.Tensor], None]) -> None:
        super().__init__()
        self._visit = visit
        self._counts: collections.Counter[Any] = collections.Counter()
        self._last_steps: dict[StorageWeakRef, Step] = {}

    def last_step_of(self, tensor: torch.Tensor) -> Step | None:
        step = self._last_steps.get(_storage_of(tensor)) if is_plain(tensor) else None
        return step if step is not None and step.size == tensor.numel() else None

    def __torch_dispatch__(
        self,
        operator: Any,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        result = operator(*args, **(kwargs or {}))
        only_views = torch.Tag.inplace_view in operator.tags or (
            operator.is_view and operator.overloadpacket.__name__ != "lift_fresh"
        )
        if only_views or not is_plain(result):
            return result
        if result.nbytes != result.untyped_storage().nbytes():
            return result
        earlier = filter(None, map(self.last_step_of, _sources(operator, args)))
        parent = next((step for step in earlier if step.size == result.numel()), None)
        kind = (operator, tuple(result.shape))
        step = Step((*kind, self._counts[kind]), parent, result.numel())
        self._counts[kind] += 1
        self._last_steps[_storage_of(result)] = step
        self._visit(step, result)
        return result
