"""Gives ModelNew the reference's weights, in time for whatever its constructor makes of them.

Loading them afterwards would leave folded copies stale, and overwrite a square matrix that has been
transposed. So the constructor runs once to show where each weight comes into being. If any is not
the reference's there, it runs again, and each is overwritten at that very step.
"""

import collections
import math
from collections.abc import Callable, Iterable
from typing import TypedDict

import torch
from torch import nn

from . import models
from .tensor_history import History, Step, is_plain


class Report(TypedDict):
    """WeightsReport in evaluator/answer/loaded_answer.h."""

    route: str | None
    missing: list[str]


def _tensors_of(model: nn.Module) -> dict[str, torch.Tensor]:
    slots = models.tensor_slots(model)
    return {key: owner[name] for key, owner, name in slots if is_plain(owner[name])}


def _root_mean_square(tensor: torch.Tensor) -> float:
    return float(torch.linalg.vector_norm(tensor.float())) / math.sqrt(tensor.numel())


def _constant_of(tensor: torch.Tensor) -> float | None:
    low, high = torch.aminmax(tensor.float())
    return float(low) if float(low) == float(high) else None


def _has_values(tensor: torch.Tensor, values: torch.Tensor) -> bool:
    """In any shape. `values` are on the CPU."""
    flat, wanted = tensor.reshape(-1), values.reshape(-1)
    return all(
        torch.equal(flat[:end].to("cpu", wanted.dtype), wanted[:end]) for end in (4, len(wanted))
    )


class ReferenceWeights:
    def __init__(
        self, values: dict[str, torch.Tensor], reference: nn.Module | None, unused: list[str]
    ) -> None:
        """`reference` is Model as its seed makes it, or None if that gives these very values."""
        own = {} if reference is None else _tensors_of(reference)
        # In the order in which Model has them.
        keys = [key for key in {**own, **values} if key in values and values[key].numel() > 0]
        self.values = {key: values[key].cpu() for key in keys}
        self.initial = {
            key: own[key].detach().cpu() if key in own else self.values[key] for key in keys
        }
        self.constants = {key: _constant_of(self.initial[key]) for key in keys}
        self.changed = {key for key in keys if not _has_values(self.initial[key], self.values[key])}
        self.parameters = {key for key in keys if isinstance(own.get(key), nn.Parameter)}
        self.used = [key for key in keys if key not in unused]
        self._drawn_by_size = collections.defaultdict(list)
        for key in keys:
            is_one_draw = self.initial[key].numel() == 1 and self.constants[key] not in (0, 1)
            if self.constants[key] is None or is_one_draw:
                self._drawn_by_size[self.initial[key].numel()].append(key)

    def find(self, tensor: torch.Tensor) -> str | None:
        """The weight that has these values to begin with, unless it is a mere constant."""
        keys = self._drawn_by_size.get(tensor.numel(), ())
        return next((key for key in keys if _has_values(tensor, self.initial[key])), None)

    def is_given_by(self, step: Step, key: str) -> bool:
        is_constant = step.constant is not None and step.constant == self.constants[key]
        return key not in self.changed and (step.equals == key or is_constant)


class _FirstBuild:
    """The constructor's run as KernelBench would have it."""

    def __init__(self, weights: ReferenceWeights, build: Callable[[], nn.Module]) -> None:
        self._weights = weights
        self._sizes = {values.numel() for values in weights.values.values()}
        self._by_seed: dict[str, Step] = {}
        # Those too that the constructor folds and drops.
        self._parameters: list[torch.Tensor] = []
        self._history = History(self._note)
        register_hook = nn.modules.module.register_module_parameter_registration_hook
        with register_hook(lambda module, name, new: self._parameters.append(new)), self._history:
            self.model = build()
        self._held = _tensors_of(self.model)
        self.namesakes = {
            key: self._held[key]
            for key, values in weights.values.items()
            if key in self._held and self._held[key].shape == values.shape
        }

    def _note(self, step: Step, tensor: torch.Tensor) -> None:
        if step.size not in self._sizes or "empty" in step.id[0].__name__:
            step.root_mean_square = math.inf
            return
        step.root_mean_square = _root_mean_square(tensor)
        step.constant = _constant_of(tensor)
        step.equals = self._weights.find(tensor)
        if step.equals is not None:
            self._by_seed.setdefault(step.equals, step)

    def _lineage(self, tensor: torch.Tensor) -> list[Step]:
        step = self._history.last_step_of(tensor)
        return [] if step is None else step.lineage()

    def _birth_in(self, tensor: torch.Tensor, key: str) -> Step | None:
        """Scaling may belong to the initialisation or be a fold, and the reference's scale tells."""
        lineage = self._lineage(tensor)
        drawn = next((step for step in lineage if step.equals is not None), None)
        if drawn is not None or not lineage:
            return drawn
        wanted = _root_mean_square(self._weights.initial[key])
        gaps = [abs(step.root_mean_square - wanted) for step in lineage]
        gaps = [math.inf if math.isnan(gap) else gap for gap in gaps]
        return next(step for step, gap in zip(lineage, gaps) if gap <= min(gaps) + wanted * 1e-3)

    def _births_by_name(self) -> dict[Step, str]:
        births = {key: self._birth_in(tensor, key) for key, tensor in self.namesakes.items()}
        plan: dict[Step, str] = {}
        for key, step in births.items():
            if step is None:
                continue
            # It is another weight under this name, or made from one, unless the two have only
            # changed places.
            if step.equals not in (None, key) and births.get(step.equals or "", step) is step:
                continue
            # Zeros that the drawn weight is then added to.
            is_constant = step.constant in (0, 1) if step.size == 1 else step.constant is not None
            if step.equals is None and is_constant and key in self._by_seed:
                continue
            plan.setdefault(step, key)
        return plan

    def _free_constant(
        self, key: str, tensors: Iterable[torch.Tensor], plan: dict[Step, str]
    ) -> Step | None:
        wanted = (self._weights.constants[key], self._weights.values[key].numel())
        for lineage in map(self._lineage, tensors):
            if not any(step in plan for step in lineage):
                for step in lineage:
                    if (step.constant, step.size) == wanted:
                        return step
        return None

    def births(self) -> dict[Step, str]:
        """The weight that belongs at each step."""
        weights = self._weights
        plan = self._births_by_name()
        for key, step in self._by_seed.items():
            plan.setdefault(step, key)
        # A norm's scale starts as ones under any seed, so under another name only order can tell.
        for key in weights.used:
            if key not in weights.changed or weights.constants[key] is None or key in plan.values():
                continue
            parameters = self._parameters if key in weights.parameters else []
            others = [each for each in self._held.values() if not isinstance(each, nn.Parameter)]
            if (free := self._free_constant(key, [*parameters, *others], plan)) is not None:
                plan[free] = key
        return plan | self._births_by_shape(plan)

    def _births_by_shape(self, plan: dict[Step, str]) -> dict[Step, str]:
        """For a weight that has one parameter of its shape left over, and is alone in that."""
        weights = self._weights
        homeless = [
            key
            for key in weights.used
            if key in weights.changed and key not in plan.values() and key not in self.namesakes
        ]
        free = [
            tensor
            for tensor in self._parameters
            if tensor is not None and not any(step in plan for step in self._lineage(tensor))
        ]
        births = {}
        for key in homeless:
            shape = weights.values[key].shape
            rivals = [other for other in homeless if weights.values[other].shape == shape]
            fitting = [tensor for tensor in free if tensor.shape == shape]
            if len(rivals) == len(fitting) == 1 and (step := self._birth_in(fitting[0], key)):
                births[step] = key
        return births

    def plain_namesakes(self) -> list[str]:
        """Those that the constructor leaves as the reference has them, or fills out of our sight."""
        return [
            key
            for key, tensor in self.namesakes.items()
            if _has_values(tensor, self._weights.initial[key]) or not self._lineage(tensor)
        ]


@torch.no_grad()
def build_with(
    weights: ReferenceWeights, build: Callable[[], nn.Module]
) -> tuple[nn.Module, Report]:
    if not weights.values:
        return build(), {"route": None, "missing": []}
    first = _FirstBuild(weights, build)
    births, plain, model = first.births(), first.plain_namesakes(), first.model
    plan = {step.id: key for step, key in births.items() if not weights.is_given_by(step, key)}
    nameless = [key for key in weights.used if key not in first.namesakes]
    missing = [
        key
        for key in nameless
        if key not in births.values() and (key in weights.changed or weights.constants[key] is None)
    ]

    def overwrite(step: Step, tensor: torch.Tensor) -> None:
        if step.id in plan:
            tensor.copy_(weights.values[plan[step.id]].reshape(tensor.shape))

    if plan:
        del first, model
        with History(overwrite):
            model = build()
    # Layers that are copies of one another share a birth, which can take only one weight.
    held = _tensors_of(model)
    for key in plain:
        if key in held and key not in births.values():
            held[key].data = weights.values[key].to(held[key], copy=True)
    return model, {"route": "seed" if nameless else "name", "missing": missing}
