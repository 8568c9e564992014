"""PyTorch's meta kernels in Python take a second to import what they need. Those in C++ are mostly
enough."""

from collections.abc import Callable

import torch
from torch import _meta_registrations


def remove_those_in_python() -> Callable[[], None]:
    """Returns what puts them back."""
    library = getattr(_meta_registrations, "_meta_lib_dont_use_me_use_register_meta", None)
    if library is None:
        return lambda: None
    # "aten/add.Tensor/Meta"
    names = [key.split("/")[1] for key in library._op_impls if key.startswith("aten/")]
    library._destroy()

    def restore() -> None:
        _meta_registrations._restored = restored = torch.library.Library("aten", "IMPL", "Meta")
        for name in names:
            packet, _, overload = name.partition(".")
            operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
            if kernel := operator.py_kernels.get(torch._C.DispatchKey.Meta):
                restored.impl(operator, kernel)

    return restore
