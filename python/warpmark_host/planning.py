"""Works out all that a judge needs to know of a problem at one size, in a process of its own."""

import contextlib
import json

import torch

from . import meta_kernels, models, twins
from .outline import Json, Observer, Outline
from .virtual_driver import keep_generators_on_cpu


def _about(twin: twins.Twin, chosen: Outline, trace: Json) -> Json:
    dims = twin.dims_of(chosen)
    described = twin.describe(dims)
    shares_judgement = (
        described is not None
        and described["has_judgement"]
        and [i["shape"] for i in described["inputs"]] == [i["shape"] for i in chosen.inputs]
        and [o["shape"] for o in twin.describe(dims, traces=True)["outputs"]]
        == [o["shape"] for o in trace["outputs"]]
    )
    return {
        "twin": twin.id,
        # Null where the built-in problem cannot take the file's sizes.
        "twin_dims": dims if described else None,
        "twin_is_named": twin.is_named,
        "shares_judgement": shares_judgement,
    }


def _plan(asked: Json, describer: twins.Describer, observe: Observer) -> Json:
    file = asked["file"]
    precision = models.Precision.named(asked["dtype"], asked["protocol"])
    full = Outline(file["source"], file["name"], precision, {})
    twin, small = twins.find_twin(file, full, asked["built_in"], describer, observe) or (None, full)
    chosen = small if asked["size"] == "small" else full
    chosen = chosen.with_values({n: v for n, v in asked["dims"].items() if n in full.dims})
    # KernelBench's own problems write to an input only to save memory.
    trace = chosen.trace(observe, returns_written=asked["protocol"] == "strict" and not twin)
    return {
        **trace,
        **(_about(twin, chosen, trace) if twin else {}),
        "dims": chosen.dims,
        "inputs": chosen.inputs,
        "weights": chosen.weights,
        "source": chosen.source,
        "has_own_judgement": chosen.has_judgement,
        "protocol": asked["protocol"],
        "argument_names": chosen.argument_names,
        "dtype": asked["dtype"],
    }


def plan(request: str, describer: twins.Describer, observe: Observer) -> str:
    """Takes and gives JSON. The result has the keys of a problem's description, among others."""
    asked = json.loads(request)
    torch.set_grad_enabled(False)
    # The file must choose as it does beside the device.
    torch.cuda.is_available = lambda: True
    keep_generators_on_cpu()
    restore_python_meta_kernels = meta_kernels.remove_those_in_python()
    with contextlib.suppress(Exception):
        made = _plan(asked, describer, observe)
        if made["outputs"]:
            return json.dumps(made)
    restore_python_meta_kernels()
    return json.dumps(_plan(asked, describer, observe))
