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


def _strides_of(value: Any) -> list[int] | None:
    is_strided = isinstance(value, torch.Tensor) and not value.is_contiguous()
    return list(value.stride()) if is_strided else None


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
        self, source: str, file_name: str, precision: models.Precision, values: Mapping[str, float]
    ) -> None:
        self._original = (source, file_name, precision)
        self.values = dict(values)
        self.source = constants.with_values(source, values) if values else source
        self.sites = constants.find_sites(self.source, file_name)
        self._precision = precision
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
        self._nodes, self._inputs = arguments.flatten(given, self.argument_names)
        self.has_judgement = callable(namespace.get("judge_by"))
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
        self._traces: dict[bool, Json] = {}

    def with_values(self, values: Mapping[str, float]) -> "Outline":
        merged = self.values | dict(values)
        return self if merged == self.values else Outline(*self._original, merged)

    def _describe(self, name: str, tensor: torch.Tensor) -> Json:
        dtype = self._precision.type_of(tensor)
        return {"name": name, "shape": list(tensor.shape), "dtype": str(dtype).split(".")[1]}

    def _describe_input(self, name: str, value: Any) -> Json:
        if isinstance(value, torch.Tensor):
            distribution = self._mode.distribution_of(value) or ""
            return self._describe(name, value) | {"distribution": distribution}
        dtype = str(arguments.as_tensor(value).dtype).split(".")[1]
        scalar = {"name": name, "shape": [], "dtype": dtype, "is_scalar": True, "distribution": ""}
        # For a probe, which does not call get_inputs. JSON has no infinity.
        return scalar | {"value": float(value) if math.isfinite(value) else None}

    def trace(self, observe: Observer, returns_written: bool = False) -> Json:
        """What forward does. Without outputs, it needs data or has a fault.

        With `returns_written`, the inputs that it writes to are outputs too.
        """
        if returns_written not in self._traces:
            self._traces[returns_written] = self._run(observe, returns_written)
        return self._traces[returns_written]

    def _run(self, observe: Observer, returns_written: bool) -> Json:
        def on_meta(value: Any) -> torch.Tensor:
            if isinstance(value, torch.Tensor):
                return self._precision.placed(value, "meta").clone()
            return arguments.as_tensor(value)

        form = arguments.Form(self._nodes, [_strides_of(each) for each in self._inputs.values()])
        inputs = form.strided([on_meta(value) for value in self._inputs.values()])
        weights = {key: on_meta(tensor) for key, tensor in self._weights.items()}
        given = form.arguments(inputs)
        versions = [tensor._version for tensor in inputs]

        def written() -> list[int]:
            return [i for i, tensor in enumerate(inputs) if tensor._version != versions[i]]

        def forward() -> list[torch.Tensor]:
            with NoData():
                result = self._model(*given)
                form.output_keys = arguments.keys_in(result)
                return form.tensors_of((result, [inputs[i] for i in written() if returns_written]))

        with BoundModel(SeededModel(self._model), weights, self._precision, "meta"):
            state, random_state = _state_of(self._model), random.getstate()
            trace: Json = json.loads(observe(forward, weights))
            trace["changes_inputs"] = bool(written())
            trace["keeps_state"] = state != _state_of(self._model)
        form.written = written() if returns_written else []
        trace["argument_layout"] = form.text()
        trace["draws_random"] = (
            random_state != random.getstate()
            or any(name.startswith(_RANDOM_OPERATORS) for name in trace["all_operators"])
            # What the trace did not reach may.
            or not trace["outputs"]
        )
        return trace
