"""What a problem's source declares at one size, found without its data."""

import contextlib
import inspect
import json
import math
import random
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import nn

from . import arguments, constants, models
from .no_data import NoData, without_pretrained_weights
from .problem_errors import ProblemError
from .reference import LAYERS, BoundModel, SeededModel, weights_of

Json = dict[str, Any]
# Runs a forward that uses the given weights, and describes its operators and outputs as JSON.
Observer = Callable[[Callable[[], list[torch.Tensor]], dict[str, torch.Tensor]], str]

_RANDOM_OPERATORS = (
    *("rand", "normal", "uniform", "bernoulli", "multinomial", "exponential", "poisson"),
    *("rrelu", "cauchy", "geometric", "log_normal", "binomial"),
)
_NORM_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")


def _parameter_names(model: nn.Module) -> list[str]:
    parameters = inspect.signature(model.forward).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _initialisation(model: nn.Module, key: str) -> str:
    path, _, name = key.rpartition(".")
    owner = model.get_submodule(path)
    if isinstance(owner, LAYERS):
        return "fan_in_uniform"
    return "ones" if name == "weight" and "Norm" in type(owner).__name__ else "normal"


def _state_of(model: nn.Module) -> dict[Any, Any]:
    state: dict[Any, Any] = {
        key: (id(owner[name]), owner[name]._version)
        for key, owner, name in models.tensor_slots(model)
        if name not in _NORM_STATISTICS
    }
    for path, module in model.named_modules():
        for name, value in module.__dict__.items():
            if isinstance(value, (int, float)):
                state[path, name] = value
    return state


class Outline:
    def __init__(
        self, source: str, file_name: str, dtype: torch.dtype, values: Mapping[str, float]
    ) -> None:
        self._original = (source, file_name, dtype)
        self.values = dict(values)
        self.source = constants.with_values(source, values) if values else source
        self.sites = constants.find_sites(self.source, file_name)
        self._dtype = dtype
        self._mode = NoData()
        with contextlib.ExitStack() as stack:
            if "transformers" in source:
                stack.enter_context(without_pretrained_weights())
            stack.enter_context(self._mode)
            namespace = models.execute(self.source, file_name)
            for name in ("Model", "get_inputs", "get_init_inputs"):
                if not callable(namespace.get(name)):
                    raise ProblemError(f"it does not define {name}")
            self._model = models.build(namespace["Model"], namespace, seed=0)
            given = namespace["get_inputs"]()
        if not isinstance(self._model, nn.Module):
            raise ProblemError("Model must be a torch.nn.Module")
        if not isinstance(given, (list, tuple)):
            raise ProblemError(f"get_inputs must return a list, but gives a {type(given).__name__}")
        names = _parameter_names(self._model)
        unnamed = [f"input{i}" for i in range(len(names), len(given))]
        self.argument_names = (names + unnamed)[: len(given)]
        self.layout, self._inputs = arguments.flatten(given, self.argument_names)
        self._weights = weights_of(self._model)
        found = {s.name: s.value if "." in s.name else namespace.get(s.name) for s in self.sites}
        self.dims = {
            name: value
            for name, value in found.items()
            if type(value) is int and abs(value) < 2**63
        }
        self.inputs = [self._describe_input(*item) for item in self._inputs.items()]
        parameters = dict(self._model.named_parameters())
        self.weights = [
            self._describe(key, tensor)
            | {"is_buffer": key not in parameters, "init": _initialisation(self._model, key)}
            for key, tensor in self._weights.items()
        ]
        self._trace: Json | None = None

    def with_values(self, values: Mapping[str, float]) -> "Outline":
        merged = self.values | dict(values)
        return self if merged == self.values else Outline(*self._original, merged)

    def _describe(self, name: str, tensor: torch.Tensor) -> Json:
        dtype = self._dtype if tensor.is_floating_point() else tensor.dtype
        return {"name": name, "shape": list(tensor.shape), "dtype": str(dtype).split(".")[1]}

    def _describe_input(self, name: str, value: Any) -> Json:
        if isinstance(value, torch.Tensor):
            distribution = self._mode.distribution_of(value) or ""
            return self._describe(name, value) | {"distribution": distribution}
        dtype = str(arguments.as_tensor(value).dtype).split(".")[1]
        scalar = {"name": name, "shape": [], "dtype": dtype, "is_scalar": True, "distribution": ""}
        # For a probe, which does not call get_inputs. JSON has no infinity.
        return scalar | {"value": float(value) if math.isfinite(value) else None}

    def trace(self, observe: Observer) -> Json:
        """What forward does. Without outputs, it needs data or has a fault."""
        if self._trace is None:
            self._trace = self._run(observe)
        return self._trace

    def _run(self, observe: Observer) -> Json:
        def on_meta(value: Any) -> torch.Tensor:
            if isinstance(value, torch.Tensor):
                return models.placed(value, self._dtype, "meta").clone()
            return arguments.as_tensor(value)

        inputs = [on_meta(value) for value in self._inputs.values()]
        weights = {key: on_meta(tensor) for key, tensor in self._weights.items()}
        given = arguments.rebuild(self.layout, inputs)

        def forward() -> list[torch.Tensor]:
            with NoData():
                return arguments.tensors_of(self._model(*given))

        with BoundModel(SeededModel(self._model), weights, self._dtype, "meta"):
            versions = [tensor._version for tensor in inputs]
            state, random_state = _state_of(self._model), random.getstate()
            trace: Json = json.loads(observe(forward, weights))
            trace["changes_inputs"] = versions != [tensor._version for tensor in inputs]
            trace["keeps_state"] = state != _state_of(self._model)
        trace["draws_random"] = (
            random_state != random.getstate()
            or any(name.startswith(_RANDOM_OPERATORS) for name in trace["all_operators"])
            # What the trace did not reach may.
            or not trace["outputs"]
        )
        return trace
