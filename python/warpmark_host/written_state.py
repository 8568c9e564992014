"""Finds the model's own tensors that forward updates, such as a KV cache. An answer must too."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._pytree import tree_leaves

from . import models
from .tensor_history import QuickDispatchMode

# Answers need not keep these, as in KernelBench.
NORM_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")
_OVERWRITERS = ("copy_", "fill_", "zero_")


class _Uses(QuickDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.written: set[StorageWeakRef] = set()
        # By storage: whether anything of what it held is read or left by its first use.
        self.carries_over: dict[StorageWeakRef, bool] = {}

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        declared = operator._schema.arguments
        given = dict(zip((each.name for each in declared), args)) | (kwargs or {})
        for argument in () if operator.is_view else declared:
            writes = argument.alias_info is not None and argument.alias_info.is_write
            overwrites = argument.is_out or operator.overloadpacket.__name__ in _OVERWRITERS
            for tensor in tree_leaves(given.get(argument.name)):
                if not isinstance(tensor, torch.Tensor) or tensor.layout != torch.strided:
                    continue
                storage = StorageWeakRef(tensor.untyped_storage())
                is_whole = tensor.nbytes == tensor.untyped_storage().nbytes()
                self.carries_over.setdefault(storage, not (writes and overwrites and is_whole))
                if writes:
                    self.written.add(storage)
        return operator(*args, **(kwargs or {}))


def find(model: nn.Module, forward: Callable[[], Any]) -> list[str]:
    """Their keys. One that is not saved, and whose old values never matter, is only scratch space."""
    slots = [
        (key, owner, name, owner[name], StorageWeakRef(owner[name].untyped_storage()))
        for key, owner, name in models.tensor_slots(model)
        if name not in NORM_STATISTICS
        and not isinstance(owner[name], nn.Parameter)
        and owner[name].layout == torch.strided
    ]
    if not slots:
        return []
    saved = model.state_dict(keep_vars=True)
    uses = _Uses()
    # The trace that follows reports a failure.
    with contextlib.suppress(Exception), uses:
        forward()
    return [
        key
        for key, owner, name, before, storage in slots
        if isinstance(owner.get(name), torch.Tensor)
        and (storage in uses.written or owner[name] is not before)
        and (key in saved or uses.carries_over.get(storage, False))
    ]
