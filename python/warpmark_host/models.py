"""Runs a file in KernelBench's format and builds its model, alike in the judge and the runner."""

import contextlib
import random
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import nn

from . import companions, dropout, kernelbook

Namespace = dict[str, Any]


def execute(source: str, file_name: str = "problem.py") -> Namespace:
    dropout.turn_off_in_functions()
    companions.install(source)
    kernelbook.provide_helpers()
    # Data classes look their module up.
    module = sys.modules["problem"] = types.ModuleType("problem")
    module.__file__ = file_name
    companions.remember_lines(file_name, source)
    # What the file draws as it is run must be the same in every process.
    seed_generators(0)
    exec(compile(source, file_name, "exec", dont_inherit=True), module.__dict__)
    kernelbook.name_model(module.__dict__)
    return module.__dict__


def seed_generators(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    if torch.version.cuda or torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed % 2**32)


@contextlib.contextmanager
def without_reseeding() -> Iterator[None]:
    """A fixed seed in get_inputs would give every round the same inputs."""
    owners = [(random, "seed"), (torch, "manual_seed"), (torch.random, "manual_seed")]
    owners += [(torch.cuda, "manual_seed"), (torch.cuda, "manual_seed_all")]
    if "numpy" in sys.modules:
        owners.append((sys.modules["numpy"].random, "seed"))
    with contextlib.ExitStack() as stack:
        for owner, name in owners:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, lambda *_, **__: torch.default_generator)
        yield


@contextlib.contextmanager
def _marking_unset_memory() -> Iterator[None]:
    """In this mode PyTorch fills what torch.empty gives: floats with NaN."""
    was_on = torch.are_deterministic_algorithms_enabled()
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(was_on)


def build(
    model_class: Callable[..., nn.Module], problem: Namespace, seed: int, has_state: bool = False
) -> nn.Module:
    """Model or ModelNew, seeded as KernelBench does it, and not yet moved to the device.

    State is compared whole, so with `has_state` what the constructor leaves unset becomes zero.
    """
    seed_generators(seed)
    args, kwargs = kernelbook.init_arguments(problem["get_init_inputs"](), problem)
    seed_generators(seed)
    with torch.no_grad(), _marking_unset_memory() if has_state else contextlib.nullcontext():
        model = model_class(*args, **kwargs)
    if not isinstance(model, nn.Module):
        return model
    dropout.turn_off_in(model)
    for _, owner, name in tensor_slots(model) if has_state else ():
        tensor = owner[name].detach()
        if tensor.is_floating_point() and tensor.itemsize > 1 and tensor.isnan().any():
            tensor.masked_fill_(tensor.isnan(), 0)
    return model


def tensor_slots(model: nn.Module) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each parameter, buffer and tensor attribute: its key, its dictionary and its name there."""
    for prefix, module in model.named_modules():
        for owner in (module._parameters, module._buffers, module.__dict__):
            for name, value in list(owner.items()):
                if isinstance(value, torch.Tensor):
                    yield f"{prefix}.{name}" if prefix else name, owner, name


class Precision(NamedTuple):
    """What a run makes of the types that a problem declares."""

    dtype: torch.dtype
    # As KernelBench's harness does. Otherwise only float32 is converted.
    converts_all_floats: bool

    @classmethod
    def named(cls, dtype: str, protocol: str) -> "Precision":
        return cls(getattr(torch, dtype), protocol == "kernelbench")

    def type_of(self, tensor: torch.Tensor) -> torch.dtype:
        is_converted = tensor.dtype == torch.float32 or (
            self.converts_all_floats and tensor.is_floating_point()
        )
        return self.dtype if is_converted else tensor.dtype

    def placed(self, tensor: torch.Tensor, device: str = "cuda") -> torch.Tensor:
        return tensor.detach().to(device, self.type_of(tensor))


class SavedState:
    """Takes a model back to how it is now, so that no call depends on those before it."""

    def __init__(self, model: nn.Module) -> None:
        self._attributes = [(module.__dict__, dict(module.__dict__)) for module in model.modules()]
        self._tensors = [
            (owner, name, owner[name], owner[name].detach().clone())
            for _, owner, name in tensor_slots(model)
        ]

    def restore(self) -> None:
        for attributes, saved in self._attributes:
            attributes.clear()
            attributes.update(saved)
        for owner, name, tensor, values in self._tensors:
            owner[name] = tensor
            tensor.detach().copy_(values)
