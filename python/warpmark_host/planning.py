"""Works out all that a judge needs to know of a problem at one size, in a process of its own."""

import json

import torch

from . import twins
from .outline import Json, Observer, Outline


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


def plan(request: str, describer: twins.Describer, observe: Observer) -> str:
    """Takes and gives JSON. The result has the keys of a problem's description, among others."""
    asked = json.loads(request)
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    # The file must choose as it does beside the device.
    torch.cuda.is_available = lambda: True
    file = asked["file"]
    full = Outline(file["source"], file["name"], getattr(torch, asked["dtype"]), {})
    twin, small = twins.find_twin(file, full, asked["built_in"], describer, observe) or (None, full)
    chosen = small if asked["size"] == "small" else full
    chosen = chosen.with_values({n: v for n, v in asked["dims"].items() if n in full.dims})
    trace = chosen.trace(observe)
    return json.dumps(
        trace
        | {
            "dims": chosen.dims,
            "inputs": chosen.inputs,
            "weights": chosen.weights,
            "source": chosen.source,
            "full_dims": full.dims,
            "full_inputs": full.inputs,
            "full_weights": full.weights,
            "argument_layout": chosen.layout,
            "argument_names": chosen.argument_names,
            "dtype": asked["dtype"],
        }
        | (_about(twin, chosen, trace) if twin else {})
    )
