"""An answer in KernelBench's format, in the runner: loads it, builds ModelNew and calls it.

A failure is returned as the fields of a verdict.
"""

import ast
import contextlib
import copy
import functools
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

from . import (
    answer_errors,
    arguments,
    companions,
    dsl_launches,
    dsls,
    gradients,
    meta_kernels,
    models,
    packages,
    weight_loading,
)
from .answer_errors import FILE_NAME, Refusal
from .extensions import BuildError, Extensions

Failure = dict[str, Any]

_DTYPES = {"fp16": "float16", "bf16": "bfloat16", "fp64": "float64"}


def encode(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _verdict(status: str, message: str) -> Failure:
    return {"status": status, "message": message, "timing": None}


class _NotLoaded:
    """Stands for an extension while it is only being compiled."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("__"):
            raise AttributeError(name)

        def call(*args: Any, **kwargs: Any) -> Any:
            raise Refusal("no kernel runs here")

        return call


class Answer:
    entry_point = "ModelNew"

    def __init__(
        self,
        setup: dict[str, Any],
        request: Callable[[dict[str, Any]], dict[str, str]],
        load_folder: Callable[[str, str, bool], Any],
    ) -> None:
        self.weights_report: weight_loading.Report | None = None
        self._setup = setup
        self._problem = setup["problem"]
        self._is_strict = setup["protocol"] == "strict"
        dtype = _DTYPES.get(setup["precision"], "float32")
        self._precision = models.Precision.named(dtype, setup["protocol"])
        self._form = self._read_form()
        self._extensions = Extensions(request, load_folder)
        self._dsls = dsls.Dsls()
        self._launches = dsl_launches.Launches()
        self._state: models.SavedState | None = None
        self._is_loaded = False
        self._is_probe = False
        self._begin_call: Callable[[], None] | None = None

    def _read_form(self) -> arguments.Form:
        return arguments.Form.parse(self._problem["argument_layout"])

    def readable_paths(self) -> list[str]:
        paths = dsls.readable_folders(self._setup["runs_compilers"]) + packages.readable_folders()
        # The files of a pretrained model, for a problem that loads one itself.
        if "from_pretrained" in self._problem["source"] and "HF_HUB_CACHE" in os.environ:
            paths.append(os.environ["HF_HUB_CACHE"])
        return paths

    def start(
        self,
        seed: int,
        is_virtual: bool,
        is_probe: bool,
        triton_device: Any,
        count_launches: Callable[[], int],
        stop_poisoning: Callable[[], None],
    ) -> None:
        self._is_probe = is_probe
        self._triton_device = triton_device
        if is_probe and not self._form.gradients:
            meta_kernels.remove_those_in_python()
        self._enter(is_virtual, seed)
        if self._setup["runs_compilers"]:
            dsls.prepare_compilers()
        if not is_virtual:
            self._launches.follow_graphs(count_launches, stop_poisoning)
        # Before the answer can change what Model refers to.
        self._reference = self._build_reference()

    def _build_reference(self) -> nn.Module | None:
        is_redrawn = self._is_strict and self._problem["weights"] and not self._is_probe
        return self._build(self._namespace["Model"]) if is_redrawn else None

    def take_weights(self, weights: dict[str, torch.Tensor]) -> None:
        self._weight_keys = set(weights)
        # Where no value means anything, the constructor's own weights will do.
        self._weights = weight_loading.ReferenceWeights(
            {} if self._is_probe else weights, self._reference, self._problem["unused_weights"]
        )
        del self._reference

    def load(self) -> Failure | None:
        return self._attempt("compile_error", self._execute) or self._attempt(
            "runtime_error", self._instantiate
        )

    def take_inputs(self, inputs: list[torch.Tensor], skips_launches: bool) -> Failure | None:
        def take() -> None:
            self._launches.are_skipped = skips_launches
            if self._begin_call and not skips_launches:
                self._begin_call()
            self._call = gradients.bind(
                self._form, lambda *given: self._model(*given), lambda: self._model, inputs
            )
            torch.set_grad_enabled(False)
            if self._state is not None:
                self._state.restore()
            if self._problem["draws_random"] and self._is_loaded:
                torch.set_default_dtype(self._precision.dtype)
                models.seed_generators(self._seed)

        return self._attempt("runtime_error", take)

    def forward(self) -> list[torch.Tensor] | Failure:
        try:
            if self._is_probe and self._form.gradients:
                with gradients.fused_as_on_gpu():
                    outputs = self._call()
            else:
                outputs = self._call()
        except arguments.MissingResult as missing:
            # A probe does not see what is written through a view.
            status = "unsupported" if self._is_probe else "wrong_output"
            return self._refusal() or _verdict(status, str(missing))
        except BaseException as error:
            return self._failure("runtime_error", error)
        return self._refusal() or outputs

    def unseen_launches(self) -> int:
        return self._launches.count

    def discover(self) -> dict[str, Any]:
        """Has the extensions compiled, and reports no failure that could be this device's."""
        self._enter(is_virtual=True, seed=0)
        self._extensions.load_folder = lambda folder, name, is_module: _NotLoaded()
        is_parsed = False
        try:
            tree = self._parse()
            is_parsed = True
            if dsls.starts_compilers(tree):
                return {"uses_dsl": True}
            self._execute()
            if not self._extensions.replies and "ModelNew" in self._namespace:
                self._build(self._namespace["ModelNew"])
        except BaseException as error:
            is_at_import = not self._namespace.get(self.entry_point)
            is_certain = (
                not is_parsed
                or isinstance(error, BuildError)
                or (is_at_import and isinstance(error, (SyntaxError, NameError, ImportError)))
            )
            failure = self._failure("compile_error", error)
            if failure["status"] == "unsupported":
                return {"uses_dsl": True} if self._dsls.refusal else {}
            if is_certain:
                return {"failure": failure}
        return {}

    def _choose_folders(self) -> None:
        """Importing torch._dynamo, as much of PyTorch does, needs them to exist."""
        home = self._setup["scratch"]
        # The runners of one answer share their compilers' caches, but each runs the file afresh.
        tempfile.tempdir = tempfile.mkdtemp(dir=home)
        os.chdir(tempfile.tempdir)
        os.environ.update(
            HOME=home, TMPDIR=tempfile.tempdir, TORCHINDUCTOR_CACHE_DIR=home, HF_HUB_OFFLINE="1"
        )

    def _enter(self, is_virtual: bool, seed: int) -> None:
        self._is_virtual = is_virtual
        self._seed = seed
        self._choose_folders()
        answer_errors.hide_paths_in_warnings()
        answer_errors.drop_excess_output()
        self._run_problem()
        self._extensions.install()
        if is_virtual:
            self._dsls.refuse_compile()

    def _run_problem(self) -> None:
        self._namespace = models.execute(self._problem["source"])
        self._model_class = self._namespace["Model"]
        # Taken now, as KernelBench does, since the answer may redefine the function or its constants.
        models.seed_generators(self._seed)
        self._init_inputs = self._namespace["get_init_inputs"]()

    def _parse(self) -> ast.Module:
        """The answer and the modules beside it, as one tree that says what they use."""
        source = self._setup["source"]
        companions.remember_lines(FILE_NAME, source)
        tree = ast.parse(source, FILE_NAME)
        for path, text in companions.split(source)[1].items():
            # It may never be imported.
            with contextlib.suppress(SyntaxError):
                tree.body += ast.parse(text).body if path.endswith(".py") else []
        return tree

    def _execute(self) -> None:
        tree = self._parse()
        code = compile(self._setup["source"], FILE_NAME, "exec", dont_inherit=True)
        if self._is_virtual:
            self._dsls.refuse_imports(tree)
            if "triton" in dsls.packages_used_by(tree):
                self._emulate_triton()
        else:
            self._launches.follow_dsls(dsls.packages_used_by(tree))
            if self._is_strict and self._launches.unfollowed:
                self._dsls.refuse(
                    f"the launches of {self._launches.unfollowed[0]} cannot be counted or skipped, "
                    "as the strict protocol needs; use --protocol kernelbench"
                )
        self._namespace["__file__"] = FILE_NAME
        companions.install(self._setup["source"])
        companions.write(companions.split(self._setup["source"])[1], Path.cwd())
        exec(code, self._namespace)
        self._find_entry_point()

    def _find_entry_point(self) -> None:
        # KernelBook's answers are named after their problem's class.
        if (namesake := self._namespace.get(f"{self._model_class.__name__}New")) is not None:
            self._namespace.setdefault("ModelNew", namesake)
        if self._namespace.get("ModelNew") is None:
            raise NameError("the answer must define the class ModelNew")

    def _emulate_triton(self) -> None:
        self._dsls.require_emulated_triton()
        # Only now, since they import Triton.
        from . import triton_driver, triton_tuning

        triton_driver.install(self._triton_device, self._dsls.refuse)
        turn_file = Path(self._setup["scratch"], "calls")
        tuning = triton_tuning.Tuning(self._triton_device, self._is_probe, turn_file)
        tuning.install()
        self._begin_call = tuning.begin_call

    def _build(self, model_class: Callable[..., nn.Module]) -> nn.Module:
        problem = {
            "Model": self._model_class,
            "get_init_inputs": lambda: copy.deepcopy(self._init_inputs),
        }
        has_state = self._problem["keeps_state"] and not self._is_probe
        model = models.build(model_class, problem, self._seed, has_state)
        if not isinstance(model, nn.Module):
            raise TypeError("ModelNew must be a subclass of torch.nn.Module")
        return model

    def _instantiate(self) -> None:
        model, self.weights_report = weight_loading.build_with(
            self._weights, lambda: self._build(self._namespace["ModelNew"])
        )
        torch.set_grad_enabled(False)
        # A tensor that has several names stays one tensor.
        placed = functools.cache(self._precision.placed)
        self._model = model._apply(placed)
        # That leaves plain attributes behind, but the reference's are moved.
        for key, owner, name in models.tensor_slots(self._model):
            if key in self._weight_keys or self._problem["keeps_state"]:
                if not isinstance(owner[name], nn.Parameter):
                    owner[name] = placed(owner[name])
        del self._weights
        self._is_loaded = True
        if self._problem["keeps_state"]:
            self._state = models.SavedState(self._model)

    def _attempt(self, status: str, action: Callable[[], None]) -> Failure | None:
        try:
            action()
        except BaseException as error:
            return self._failure(status, error)
        return self._refusal()

    def _refusal(self) -> Failure | None:
        reason = self._dsls.refusal
        return None if reason is None else _verdict("unsupported", reason)

    def _failure(self, status: str, error: BaseException) -> Failure:
        self._dsls.note_missing_package(error, self._is_virtual)
        if answer_errors.is_build_failure(error):
            status = "compile_error"
        if self._is_probe and isinstance(error, MemoryError):
            status = "unsupported"
        return self._refusal() or _verdict(status, answer_errors.describe(error))
