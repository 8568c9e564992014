"""A problem's model as the judge's reference, with whichever weights it is given."""

import contextlib
import json
import math
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

from . import arguments, gradients, models
from .problem_errors import ProblemError
from .widening import InFloat64

Tensors = list[torch.Tensor]
Named = dict[str, torch.Tensor]

LAYERS = (nn.Linear, nn.modules.conv._ConvNd)


def weights_of(model: nn.Module) -> Named:
    """The tensors of the state dict. One that has several keys is under the first."""
    first_keys: dict[int, str] = {}
    saved = model.state_dict(keep_vars=True)
    slots = {key: owner[name] for key, owner, name in models.tensor_slots(model)}
    for key in saved:
        if key in slots:
            first_keys.setdefault(id(slots[key]), key)
    return {key: slots[key] for key in first_keys.values()}


class SeededModel:
    """A model as it was built."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self.weights = weights_of(model)
        self.slots = [(owner, name, owner[name]) for _, owner, name in models.tensor_slots(model)]
        self._attributes = [(module.__dict__, dict(module.__dict__)) for module in model.modules()]

    def use(self, replacements: dict[int, torch.Tensor]) -> None:
        """Undoes what calls have changed, and replaces tensors, by the ids of the model's own."""
        for attributes, saved in self._attributes:
            attributes.clear()
            attributes.update(saved)
        for owner, name, own in self.slots:
            owner[name] = replacements.get(id(own), own)
        for module in self.model.modules():
            if isinstance(module, nn.RNNBase):
                module._init_flat_weights()


class BoundModel:
    """As a context, gives the model these weights, and its other tensors on their device."""

    def __init__(
        self,
        seeded: SeededModel,
        weights: Named,
        precision: models.Precision,
        device: str = "cuda",
        is_widened: bool = False,
        copies_all: bool = False,
    ) -> None:
        self._seeded = seeded
        given = {id(seeded.weights[key]): tensor for key, tensor in weights.items()}
        self._tensors: dict[int, torch.Tensor] = {}
        for _, _, own in seeded.slots:
            tensor = given.get(id(own))
            if tensor is None:
                tensor = precision.placed(own, device)
                tensor = tensor.double() if is_widened and tensor.is_floating_point() else tensor
            elif not own.is_contiguous():
                tensor = arguments.with_strides(tensor, own.stride())
            is_parameter = isinstance(own, nn.Parameter)
            # A norm in train mode writes to its buffers.
            if device != "meta" and (copies_all or not is_parameter):
                tensor = tensor.clone()
            self._tensors[id(own)] = nn.Parameter(tensor, False) if is_parameter else tensor

    def __enter__(self) -> None:
        self._seeded.use(self._tensors)

    def __exit__(self, *_: object) -> None:
        self._seeded.use({})


def _varied(model: nn.Module, key: str, tensor: torch.Tensor) -> torch.Tensor:
    """A weight for the strict protocol, where nothing is known of it but its initial value."""
    path, _, name = key.rpartition(".")
    is_learnt = isinstance(tensor, nn.Parameter) or name in ("running_mean", "running_var")
    if not is_learnt or not tensor.is_floating_point() or tensor.numel() == 0:
        return tensor
    low, high = (bound.item() for bound in torch.aminmax(tensor))
    if low == high:
        spread = torch.empty_like(tensor).uniform_(-1, 1)
        return spread / 8 if low == 0 else tensor * (1 + spread / 4)
    if isinstance(model.get_submodule(path), LAYERS) and tensor.dim() > 1:
        # PyTorch's default lets a deep network's signal fade below its biases; He's does not.
        if 0.9 <= max(-low, high) * math.sqrt(tensor[0].numel()) <= 1.001:
            return tensor * math.sqrt(6)
    return tensor


@contextlib.contextmanager
def _default_dtype(dtype: torch.dtype) -> Iterator[None]:
    previous = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(previous)


def prepare_to_compile(cache_folder: str) -> None:
    """The worker has no environment, and Triton looks for a C compiler."""
    os.environ["PATH"] = f"{os.path.dirname(sys.executable)}:/usr/local/bin:/usr/bin:/bin"
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{cache_folder}/inductor"
    os.environ["TRITON_CACHE_DIR"] = f"{cache_folder}/inductor/triton"
    # Helper processes would hold GPU contexts while the answer is timed.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"


class Reference:
    """Needs the device to be open. `plan` is the JSON that warpmark_host.planning made."""

    def __init__(self, plan: str, file_name: str, is_virtual: bool, device: str = "cuda") -> None:
        self._plan = json.loads(plan)
        self._precision = models.Precision.named(self._plan["dtype"], self._plan["protocol"])
        self._device = device
        self._namespace = models.execute(self._plan["source"], file_name)
        self._latest: tuple[int, SeededModel] | None = None
        self._draws_on_gpu = not is_virtual

    def _seeded(self, seed: int) -> SeededModel:
        if self._latest is None or self._latest[0] != seed:
            self._latest = None
            model_class, has_state = self._namespace["Model"], self._plan["keeps_state"]
            seeded = SeededModel(models.build(model_class, self._namespace, seed, has_state))
            self._check_shapes("Model", seeded.weights, self._plan["weights"])
            self._latest = (seed, seeded)
        return self._latest[1]

    @staticmethod
    def _check_shapes(maker: str, made: dict[str, Any], declared: list[dict[str, Any]]) -> None:
        shapes = {name: list(getattr(value, "shape", ())) for name, value in made.items()}
        if shapes != {operand["name"]: operand["shape"] for operand in declared}:
            raise ProblemError(f"{maker} must give tensors of the same shapes every time")

    def _placed(self, tensor: torch.Tensor) -> torch.Tensor:
        placed = self._precision.placed(tensor, self._device)
        return placed.clone(memory_format=torch.contiguous_format)

    def _get_inputs(self, seed: int) -> Any:
        if self._draws_on_gpu:
            # The CPU takes seconds for each draw at the full size.
            models.seed_generators(seed)
            try:
                with torch.device(self._device), models.without_reseeding():
                    return self._namespace["get_inputs"]()
            except (RuntimeError, TypeError):
                self._draws_on_gpu = False
        models.seed_generators(seed)
        with models.without_reseeding():
            return self._namespace["get_inputs"]()

    def inputs(self, seed: int, names: list[str]) -> Named:
        _, leaves = arguments.flatten(self._get_inputs(seed), self._plan["argument_names"])
        for planned in self._plan["inputs"]:
            if planned.get("is_gradient"):
                drawn = torch.randn(planned["shape"], device=self._device)
                leaves[planned["name"]] = drawn.to(getattr(torch, planned["dtype"]))
        self._check_shapes("get_inputs", leaves, self._plan["inputs"])
        inputs = {}
        for name in names:
            value = leaves.pop(name)
            is_tensor = isinstance(value, torch.Tensor)
            inputs[name] = self._placed(value) if is_tensor else arguments.as_tensor(value)
        return inputs

    def weights(self, seed: int, keys: list[str], varies: bool) -> Named:
        seeded = self._seeded(seed)
        models.seed_generators(seed ^ 1)
        weights = {key: seeded.weights[key] for key in keys}
        return {
            key: self._placed(_varied(seeded.model, key, tensor) if varies else tensor)
            for key, tensor in weights.items()
        }

    def judged(self, inputs: Tensors, outputs: Tensors) -> Tensors | str:
        """What the file's judge_by makes of the outputs, or why it refuses them."""
        given = arguments.Form.parse(self._plan["argument_layout"]).arguments(inputs)
        try:
            return list(self._namespace["judge_by"](given, [each.clone() for each in outputs]))
        except ValueError as refusal:
            return str(refusal)

    def bind(self, weights: Named, seed: int, compiles: bool) -> "Forward":
        return Forward(self._seeded(seed), weights, seed, self._plan, compiles, self._device)


class Forward:
    """The model with one set of weights. No call depends on those before it."""

    def __init__(
        self,
        seeded: SeededModel,
        weights: Named,
        seed: int,
        plan: dict[str, Any],
        compiles: bool,
        device: str,
    ) -> None:
        self._seeded, self._weights, self._seed, self._plan = seeded, weights, seed, plan
        self._precision = models.Precision.named(plan["dtype"], plan["protocol"])
        self._form = arguments.Form.parse(plan["argument_layout"])
        self._device = device
        self._model = torch.compile(seeded.model) if compiles else seeded.model
        self._bound: dict[bool, BoundModel] = {}

    def _is_widened(self, inputs: Tensors) -> bool:
        weights = [self._weights[weight["name"]] for weight in self._plan["weights"]]
        operands = zip([*inputs, *weights], [*self._plan["inputs"], *self._plan["weights"]])
        return any(tensor.dtype != getattr(torch, plan["dtype"]) for tensor, plan in operands)

    def prepare(self, inputs: Tensors) -> Callable[[], Any]:
        """Does all but the call of forward, which it returns."""
        plan = self._plan
        is_widened = self._is_widened(inputs)
        if plan["keeps_state"] or is_widened not in self._bound:
            self._bound[is_widened] = BoundModel(
                self._seeded,
                self._weights,
                self._precision,
                self._device,
                is_widened,
                copies_all=plan["keeps_state"],
            )
        self._bound[is_widened].__enter__()
        if plan["changes_inputs"] or plan["why_no_outputs"]:
            inputs = [tensor.clone() for tensor in inputs]
        forward = gradients.bind(self._form, self._model, lambda: self._seeded.model, inputs)
        if plan["draws_random"]:
            models.seed_generators(self._seed)
        if not plan["draws_random"] and not is_widened:
            return forward

        def call() -> Any:
            with contextlib.ExitStack() as stack:
                if plan["draws_random"]:
                    stack.enter_context(_default_dtype(self._precision.dtype))
                if is_widened:
                    stack.enter_context(InFloat64(self._precision.dtype))
                return forward()

        return call

    def __call__(self, inputs: Tensors) -> Any:
        # The judge's own draws must not start anew with each call.
        resumed = int(torch.randint(2**62, ())) if self._plan["draws_random"] else None
        try:
            return self.prepare(inputs)()
        finally:
            # Or the model would keep these weights' memory.
            self._seeded.use({})
            if resumed is not None:
                models.seed_generators(resumed)
