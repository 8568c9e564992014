"""The backward pass as more inputs and outputs, so that all else checks and times it unchanged.

A gradient for each differentiable output follows the inputs, and the gradients of the inputs and
the parameters follow the outputs.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from .arguments import Form, MissingResult, Tensors


@dataclasses.dataclass
class Wanted:
    # Places in the flat lists, those of the inputs by name.
    outputs: list[int]
    inputs: dict[str, int]
    parameters: list[str]

    def seed_names(self) -> list[str]:
        is_alone = len(self.outputs) == 1
        return ["grad_output" if is_alone else f"grad_output.{i}" for i in self.outputs]

    def result_names(self) -> list[str]:
        return [f"gradient of {name}" for name in (*self.inputs, *self.parameters)]


@contextlib.contextmanager
def _recording(sources: Tensors) -> Iterator[None]:
    # Launches are counted, skipped and timed on the thread that calls forward.
    with torch.enable_grad(), torch.autograd.set_multithreading_enabled(False):
        for source in sources:
            source.requires_grad_()
        yield


@contextlib.contextmanager
def fused_as_on_gpu() -> Iterator[None]:
    """For counting work, where values mean nothing. On the meta device PyTorch takes these two
    apart, and their backward passes would count as many times the one kernel that a GPU runs."""
    attention, rms_norm = functional.scaled_dot_product_attention, torch.rms_norm

    def fused_attention(query: Any, key: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
        if query.dim() != 4 or query.shape[-1] != value.shape[-1]:
            return attention(query, key, value, *args, **kwargs)
        return torch._scaled_dot_product_flash_attention_for_cpu(query, key, value)[0]

    functional.scaled_dot_product_attention = fused_attention
    torch.rms_norm = lambda x, shape, weight=None, eps=None: torch.layer_norm(x, shape, weight)
    try:
        yield
    finally:
        functional.scaled_dot_product_attention, torch.rms_norm = attention, rms_norm


def find_wanted(
    form: Form, model: nn.Module, inputs: Tensors, candidates: dict[str, int], keys: list[str]
) -> Wanted:
    """Those of the candidate inputs and parameters that the reference's gradient reaches."""
    leaves = [each.detach() for each in inputs]
    sources = [leaves[i] for i in candidates.values()] + [model.get_parameter(k) for k in keys]
    with _recording(sources):
        outputs = form.bind(model, lambda: model, leaves)()
        places = [i for i, output in enumerate(outputs) if output.requires_grad]
        if not places or not sources:
            return Wanted([], {}, [])
        ends = [outputs[i] for i in places]
        found = torch.autograd.grad(ends, sources, [e.detach() for e in ends], allow_unused=True)
    is_reached = (each is not None for each in found)
    reached_inputs = {name: i for name, i in candidates.items() if next(is_reached)}
    return Wanted(places, reached_inputs, [key for key in keys if next(is_reached)])


def _parameter(model: nn.Module, key: str) -> torch.Tensor:
    try:
        return model.get_parameter(key)
    except AttributeError:
        raise MissingResult(
            f"ModelNew has no parameter named {key}, whose gradient is checked"
        ) from None


def bind(
    form: Form, forward: Callable[..., Any], owner: Callable[[], nn.Module], inputs: Tensors
) -> Callable[[], Tensors]:
    """As Form.bind, with the backward pass if the form has one."""
    if form.gradients is None:
        return form.bind(forward, owner, inputs)
    wanted = Wanted(**form.gradients)
    seeds = inputs[len(form.strides) :]
    leaves = [each.detach() for each in form.strided(inputs)]
    contiguous = dataclasses.replace(form, strides=[None] * len(leaves))
    run_forward = contiguous.bind(forward, owner, leaves)

    def call() -> Tensors:
        sources = [leaves[i] for i in wanted.inputs.values()]
        sources += [_parameter(owner(), key) for key in wanted.parameters]
        with _recording(sources):
            outputs = run_forward()
            ends = [outputs[i] for i in wanted.outputs if i < len(outputs)]
            if [end.shape for end in ends] != [seed.shape for seed in seeds]:
                shapes = ", ".join(str(list(seed.shape)) for seed in seeds)
                raise MissingResult(f"forward must return the reference's shapes: {shapes}")
            if not all(end.requires_grad for end in ends):
                raise MissingResult(
                    "the output has no gradient; wrap the kernels in a torch.autograd.Function"
                )
            found = torch.autograd.grad(ends, sources, seeds, allow_unused=True)
        for name, gradient in zip(wanted.result_names(), found):
            if gradient is None:
                raise MissingResult(f"the backward pass gives no {name}")
        return [output.detach() for output in outputs] + form.tensors_of(found)

    return call
