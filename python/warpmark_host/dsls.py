"""Triton and other ways to write kernels in Python, which bring their own compilers.

All but Triton need a GPU.
"""

import ast
import importlib.abc
import importlib.machinery
import os
import site
import sys
import sysconfig
import types
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import torch

from .answer_errors import FILE_NAME, Refusal, causes_of

PACKAGES = frozenset(
    {"triton", "cupy", "cupyx", "numba", "tilelang", "cutlass", "pycuda", "cuda", "helion", "warp"}
)
# The one that triton_driver.py fits. scripts/lib/environment.sh installs it.
TRITON_VERSION = "3.6.0"
_CUDA_HOME = "/usr/local/cuda"


def _imports(tree: ast.Module) -> Iterator[tuple[str, str]]:
    """Each package of a DSL that is imported, with the name that the import binds."""
    for node in ast.walk(tree):
        if not isinstance(node, (ast.Import, ast.ImportFrom)):
            continue
        for alias in node.names:
            module = alias.name if isinstance(node, ast.Import) else node.module or ""
            if (package := module.partition(".")[0]) in PACKAGES:
                yield package, alias.asname or alias.name.partition(".")[0]


def packages_used_by(tree: ast.Module) -> list[str]:
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} | {"*"}
    return sorted({package for package, name in _imports(tree) if name in names})


def starts_compilers(tree: ast.Module) -> bool:
    def is_compile(node: ast.AST) -> bool:
        if isinstance(node, ast.ImportFrom):
            return node.module == "torch" and any(alias.name == "compile" for alias in node.names)
        return (
            isinstance(node, ast.Attribute)
            and node.attr == "compile"
            and not (isinstance(node.value, ast.Name) and node.value.id == "re")
        )

    return bool(packages_used_by(tree)) or any(map(is_compile, ast.walk(tree)))


def _library_folders() -> list[str]:
    """Python's own. A .pth file can put a user's project on sys.path, so that is not taken."""
    paths = sysconfig.get_paths()
    torch_parent = os.path.dirname(os.path.dirname(torch.__file__))
    return [paths["stdlib"], paths["platstdlib"], torch_parent, *site.getsitepackages()]


def _compiler_folders() -> list[str]:
    """Beyond our own toolchain: Triton builds its launchers against Python.h, with gcc."""
    prefixes = (sys.prefix, sys.base_prefix)
    folders = [os.path.join(prefix, name) for prefix in prefixes for name in ("bin", "include")]
    # It finds the driver with ldconfig, which on Ubuntu is a script that starts the second.
    ldconfig = ["/sbin/ldconfig", "/sbin/ldconfig.real"]
    return [*folders, sysconfig.get_paths()["include"], _CUDA_HOME, *ldconfig]


def readable_folders(runs_compilers: bool) -> list[str]:
    """Those that Python must still read once the process is confined."""
    folders = [*_library_folders(), os.path.dirname(__file__)]
    return [*folders, *_compiler_folders()] if runs_compilers else folders


def prepare_compilers() -> None:
    folders = [os.path.join(sys.prefix, "bin"), _CUDA_HOME + "/bin", "/usr/bin", "/bin"]
    os.environ.update(
        PATH=os.pathsep.join(folders),
        # Inductor names its cache after the user, and would start a process for each core.
        USER="answer",
        TORCHINDUCTOR_COMPILE_THREADS="1",
    )


class _Unused(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Lets the answer's own imports of these packages succeed, for it uses nothing from them."""

    def __init__(self, packages: set[str]) -> None:
        self._packages = packages

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name.partition(".")[0] not in self._packages:
            return None
        frame: types.FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_code.co_filename.startswith("<frozen importlib"):
            frame = frame.f_back
        if frame is None or frame.f_code.co_filename != FILE_NAME:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: types.ModuleType) -> None:
        def nothing(name: str) -> None:
            if name.startswith("__"):
                raise AttributeError(name)

        module.__dict__["__getattr__"] = nothing


class Dsls:
    """Keeps the first refusal, so that it stands even if the answer catches it."""

    def __init__(self) -> None:
        self.refusal: str | None = None

    def refuse(self, reason: str) -> NoReturn:
        self.refusal = self.refusal or reason
        raise Refusal(reason)

    def refuse_imports(self, tree: ast.Module) -> None:
        used = packages_used_by(tree)
        if others := [package for package in used if package != "triton"]:
            self.refuse(_needs_gpu(others[0]))
        if unused := {package for package, _ in _imports(tree)} - set(used):
            sys.meta_path.insert(0, _Unused(unused))

    def require_emulated_triton(self) -> None:
        version = importlib.import_module("triton").__version__
        if version != TRITON_VERSION:
            self.refuse(f"the virtual device runs Triton {TRITON_VERSION}, and this is {version}")

    def refuse_compile(self) -> None:
        def compile_model(*args: Any, **kwargs: Any) -> NoReturn:
            self.refuse(_needs_gpu("torch.compile"))

        torch.compile = compile_model

    def note_missing_package(self, error: BaseException, is_virtual: bool) -> None:
        for cause in causes_of(error):
            if isinstance(cause, ModuleNotFoundError) and cause.name in PACKAGES:
                missing = f"the answer needs {cause.name}, which Warpmark's Python does not have"
                needs_gpu = is_virtual and cause.name != "triton"
                self.refusal = self.refusal or (_needs_gpu(cause.name) if needs_gpu else missing)


def _needs_gpu(what: str) -> str:
    return f"the answer uses {what}, which the virtual device cannot run; use --device cuda:0"
