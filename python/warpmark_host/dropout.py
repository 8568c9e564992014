"""Turns dropout off, since no answer can repeat its masks. Models stay in train mode."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional


def _with_zero(function: Callable[..., Any], position: int, name: str) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) > position:
            return function(*args[:position], 0.0, *args[position + 1 :], **kwargs)
        return function(*args, **{**kwargs, name: 0.0})

    call.__name__ = function.__name__
    # TorchScript could not compile the wrapper.
    torch.jit._builtins._register_builtin(call, f"aten::{function.__name__}")
    return call


@functools.cache
def turn_off_in_functions() -> None:
    """For the life of the process. Call it before the source that imports them is run."""
    kinds = ("dropout", "alpha_dropout", "feature_dropout", "feature_alpha_dropout")
    # torch.nn.functional calls these through _VF.
    for name in (*kinds, *(kind + "_" for kind in kinds)):
        without_dropout = _with_zero(getattr(torch, name), 1, "p")
        setattr(torch, name, without_dropout)
        setattr(torch._VF, name, without_dropout)
    functional.scaled_dot_product_attention = _with_zero(
        functional.scaled_dot_product_attention, 4, "dropout_p"
    )


def turn_off_in(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, nn.modules.dropout._DropoutNd):
            module.p = 0.0
        elif isinstance(module, (nn.RNNBase, nn.MultiheadAttention)):
            module.dropout = 0.0
