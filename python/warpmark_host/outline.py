"""What a problem's source declares at one size, found without its data."""

import contextlib
import dataclasses
import inspect
import json
import math
import random
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import nn

from . import arguments, constants, gradients, models, written_state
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
        if name not in written_state.NORM_STATISTICS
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
        self.model_name = type(self._model).__name__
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
        self._real_counters: list[str] = []
        self._traces: dict[tuple[bool, bool], Json] = {}

    def with_values(self, values: Mapping[str, float]) -> "Outline":
        merged = self.values | dict(values)
        return self if merged == self.values else Outline(*self._original, merged)

    def runs_with_data(self) -> bool:
        """On the CPU. Only values show that an index has come to lie beyond its table."""
        try:
            with NoData(max_real_elements=math.inf):
                namespace = models.execute(self.source, self._original[1])
                models.build(namespace["Model"], namespace, seed=0)(*namespace["get_inputs"]())
        except Exception:
            return False
        return True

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

    def trace(
        self, observe: Observer, returns_written: bool = False, backward: bool = False
    ) -> Json:
        """What forward does. Without outputs, it needs data or has a fault.

        With `returns_written`, the inputs and buffers that it writes to are outputs too. With
        `backward`, the result has the `gradient_inputs` that follow the file's own.
        """
        key = (returns_written, backward)
        if key not in self._traces:
            run = self._run_backward if backward else self.run_forward
            self._traces[key] = run(observe, returns_written)
            if not self._traces[key]["outputs"] and self._counters() != self._real_counters:
                self._real_counters = self._counters()
                self._traces[key] = run(observe, returns_written)
        return self._traces[key]

    def _counters(self) -> list[str]:
        """Single integers, such as a position in a cache, which forward may read on the host."""
        return [
            key
            for key, tensor in self._weights.items()
            if tensor.dim() == 0
            and not (tensor.is_floating_point() or key.endswith(written_state.NORM_STATISTICS))
        ]

    def _operands(self) -> tuple[list[torch.Tensor], dict[str, torch.Tensor]]:
        def on_meta(value: Any) -> torch.Tensor:
            if isinstance(value, torch.Tensor):
                return self._precision.placed(value, "meta").clone()
            return arguments.as_tensor(value)

        weights = {
            key: tensor.clone() if key in self._real_counters else on_meta(tensor)
            for key, tensor in self._weights.items()
        }
        return [on_meta(value) for value in self._inputs.values()], weights

    def _differentiable_inputs(self, written: list[int]) -> dict[str, int]:
        """Those that get_inputs has marked with requires_grad, or else all that are floating."""
        floating = {
            name: (index, value)
            for index, (name, value) in enumerate(self._inputs.items())
            if isinstance(value, torch.Tensor)
            and value.is_floating_point()
            and index not in written
        }
        marked = {name: index for name, (index, value) in floating.items() if value.requires_grad}
        return marked or {name: index for name, (index, _) in floating.items()}

    def _run_backward(self, observe: Observer, returns_written: bool) -> Json:
        plain = self.trace(observe, returns_written)
        if not plain["outputs"]:
            reason = plain["why_no_outputs"].partition(" fails")[2]
            raise ProblemError(
                f"--backward needs shapes that can be told without values, but it fails{reason}"
            )
        form = arguments.Form.parse(plain["argument_layout"])
        inputs, weights = self._operands()
        keys = [
            key
            for key, own in self._weights.items()
            if own.requires_grad and isinstance(own, nn.Parameter)
        ]
        candidates = self._differentiable_inputs(plain["written_inputs"])
        with BoundModel(SeededModel(self._model), weights, self._precision, "meta"):
            with NoData():
                wanted = gradients.find_wanted(form, self._model, inputs, candidates, keys)
            if not wanted.result_names():
                raise ProblemError(
                    "no gradient reaches an input or a parameter; leave out --backward"
                )
            form.gradients = dataclasses.asdict(wanted)
            seeds = [
                plain["outputs"][place]
                | {"name": name, "distribution": "normal", "is_gradient": True}
                for place, name in zip(wanted.outputs, wanted.seed_names())
            ]
            inputs += [
                torch.empty(s["shape"], dtype=getattr(torch, s["dtype"]), device="meta")
                for s in seeds
            ]
            call = gradients.bind(form, self._model, lambda: self._model, inputs)

            def both_passes() -> list[torch.Tensor]:
                with NoData(), gradients.fused_as_on_gpu():
                    return call()

            trace: Json = json.loads(observe(both_passes, weights))
        if not trace["outputs"]:
            raise ProblemError(
                f"its backward pass fails{trace['why_no_outputs'].partition(' fails')[2]}"
            )
        for output, name in zip(trace["outputs"][len(plain["outputs"]) :], wanted.result_names()):
            output["name"] = name
        kept = {key: plain[key] for key in ("changes_inputs", "keeps_state", "draws_random")}
        return trace | kept | {"argument_layout": form.text(), "gradient_inputs": seeds}

    def _find_written_state(self, form: arguments.Form) -> list[str]:
        inputs, weights = self._operands()

        def forward() -> None:
            with NoData():
                self._model(*form.arguments(form.strided(inputs)))

        with BoundModel(SeededModel(self._model), weights, self._precision, "meta"):
            return written_state.find(self._model, forward)

    def run_forward(self, observe: Observer, returns_written: bool = False) -> Json:
        """As `trace`, but anew each time."""
        form = arguments.Form(self._nodes, [_strides_of(each) for each in self._inputs.values()])
        if returns_written:
            form.written_state = self._find_written_state(form)
        inputs, weights = self._operands()
        inputs = form.strided(inputs)
        given = form.arguments(inputs)
        versions = [tensor._version for tensor in inputs]

        def written() -> list[int]:
            return [i for i, tensor in enumerate(inputs) if tensor._version != versions[i]]

        def forward() -> list[torch.Tensor]:
            with NoData():
                result = self._model(*given)
                form.note_result(result)
                if returns_written:
                    form.written = written()
                return form.tensors_of((result, form.written_tensors(self._model, inputs)))

        with BoundModel(SeededModel(self._model), weights, self._precision, "meta"):
            state, random_state = _state_of(self._model), random.getstate()
            trace: Json = json.loads(observe(forward, weights))
            trace["written_inputs"] = written()
            trace["changes_inputs"] = bool(written())
            trace["keeps_state"] = bool(form.written_state) or state != _state_of(self._model)
        # Again, since a trace that stops early has not come to that.
        form.written = written() if returns_written else []
        names = [list(self._inputs)[index] for index in form.written]
        names += [f"self.{key}" for key in form.written_state]
        for output, name in zip(reversed(trace["outputs"]), reversed(names)):
            output["name"] = f"{name} after the call"
        trace["argument_layout"] = form.text()
        trace["draws_random"] = (
            random_state != random.getstate()
            or any(name.startswith(_RANDOM_OPERATORS) for name in trace["all_operators"])
            # What the trace did not reach may.
            or not trace["outputs"]
        )
        return trace
