"""torch.utils.cpp_extension for an answer: the judge compiles, and the runner loads."""

import importlib.machinery
import importlib.util
import json
import os
import re
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

import torch

_MODULE = "torch.utils.cpp_extension"
_CUDA_SUFFIXES = (".cu", ".cuh")
_LOCAL_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)".*$', re.MULTILINE)


class BuildError(RuntimeError):
    """What load_inline raises is a RuntimeError, and answers catch it as one."""


def _joined(sources: Any) -> str:
    if isinstance(sources, str):
        return sources
    if not isinstance(sources, list):
        raise AttributeError(f"sources must be a string or a list, not {type(sources).__name__}")
    return "\n".join(sources)


def _flags(flags: Iterable[str] | None) -> list[str]:
    return [flag.strip() for flag in flags or []]


def _function_names(functions: Any) -> list[str]:
    if isinstance(functions, str):
        return [functions]
    if not isinstance(functions, (list, dict)):
        raise ValueError(f"'functions' must be a list or a dict, but is {type(functions)}")
    return [str(name) for name in dict.fromkeys(functions)]


def _with_own_headers(text: str, folders: list[str], seen: set[str]) -> str:
    """The compiler cannot see the files that the answer has written."""

    def content(include: re.Match[str]) -> str:
        paths = (os.path.realpath(os.path.join(folder, include[1])) for folder in folders)
        path = next(filter(os.path.isfile, paths), None)
        if path is None or not path.startswith(os.path.realpath(os.path.expanduser("~")) + os.sep):
            return include[0]
        return "" if path in seen else _read_source(path, folders, seen)

    return _LOCAL_INCLUDE.sub(content, text)


def _read_source(path: str, include_folders: list[str], seen: set[str]) -> str:
    seen.add(os.path.realpath(path))
    with open(path, encoding="utf-8", errors="replace") as file:
        return _with_own_headers(file.read(), [os.path.dirname(path), *include_folders], seen)


class Extensions:
    """`request` takes an Extension to the judge, and `load_folder` loads what that has compiled."""

    def __init__(
        self,
        request: Callable[[dict[str, Any]], dict[str, str]],
        load_folder: Callable[[str, str, bool], Any],
    ) -> None:
        self.load_folder = load_folder
        self.replies: dict[str, dict[str, str]] = {}
        self._request = request
        self._modules: dict[str, Any] = {}

    def install(self) -> None:
        """PyTorch's own module is slow to import, so it is left until something else is wanted."""
        spec = importlib.machinery.PathFinder.find_spec(_MODULE, torch.utils.__path__)
        assert spec is not None
        original = sys.modules.get(_MODULE)

        def from_original(name: str) -> Any:
            nonlocal original
            if name.startswith("__"):
                raise AttributeError(name)
            if original is None:
                assert spec.loader is not None
                original = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(original)
            return getattr(original, name)

        stand_in = types.ModuleType(_MODULE)
        stand_in.__dict__.update(
            __spec__=spec,
            __getattr__=from_original,
            __all__=["load", "load_inline"],
            load=self.load,
            load_inline=self.load_inline,
        )
        sys.modules[_MODULE] = torch.utils.cpp_extension = stand_in

    # The parameters of these two are PyTorch's, in its order.
    def load_inline(
        self,
        name: str,
        cpp_sources: Any,
        cuda_sources: Any = None,
        sycl_sources: Any = None,
        functions: Any = None,
        extra_cflags: Any = None,
        extra_cuda_cflags: Any = None,
        extra_sycl_cflags: Any = None,
        extra_ldflags: Any = None,
        extra_include_paths: Any = None,
        build_directory: Any = None,
        verbose: bool = False,
        with_cuda: bool | None = None,
        with_sycl: bool | None = None,
        is_python_module: bool = True,
        with_pytorch_error_handling: bool = True,
        keep_intermediates: bool = True,
        use_pch: bool = False,
        no_implicit_headers: bool = False,
    ) -> Any:
        # Before PyTorch 2.7, `functions` came fourth.
        if sycl_sources and functions is None:
            sycl_sources, functions = None, sycl_sources
        if sycl_sources:
            raise BuildError(f"Error building extension '{name}': there is no SYCL compiler")
        if build_directory:
            os.stat(build_directory)
        folders = [
            os.fspath(path) for path in [build_directory, *(extra_include_paths or [])] if path
        ]
        return self._build(
            name,
            is_python_module,
            cpp_source=_with_own_headers(_joined(cpp_sources), folders, set()),
            cuda_source=_with_own_headers(_joined(cuda_sources or ""), folders, set()),
            functions=[] if functions is None else _function_names(functions),
            has_function_list=functions is not None,
            cpp_flags=_flags(extra_cflags),
            cuda_flags=_flags(extra_cuda_cflags),
            link_flags=_flags(extra_ldflags),
            has_implicit_headers=not no_implicit_headers,
        )

    def load(
        self,
        name: str,
        sources: Any,
        extra_cflags: Any = None,
        extra_cuda_cflags: Any = None,
        extra_sycl_cflags: Any = None,
        extra_ldflags: Any = None,
        extra_include_paths: Any = None,
        build_directory: Any = None,
        verbose: bool = False,
        with_cuda: bool | None = None,
        with_sycl: bool | None = None,
        is_python_module: bool = True,
        is_standalone: bool = False,
        keep_intermediates: bool = True,
    ) -> Any:
        if is_standalone:
            raise ValueError("an answer cannot build a program of its own")
        paths = [os.fspath(path) for path in ([sources] if isinstance(sources, str) else sources)]
        folders = [os.fspath(path) for path in extra_include_paths or []]

        def text_of(is_cuda: bool) -> str:
            seen: set[str] = set()
            chosen = (path for path in paths if path.endswith(_CUDA_SUFFIXES) == is_cuda)
            return "\n".join(_read_source(path, folders, seen) for path in chosen)

        return self._build(
            name,
            is_python_module,
            cpp_source=text_of(is_cuda=False),
            cuda_source=text_of(is_cuda=True),
            cpp_flags=_flags(extra_cflags),
            cuda_flags=_flags(extra_cuda_cflags),
            link_flags=_flags(extra_ldflags),
            has_implicit_headers=False,
        )

    def _build(self, name: str, is_python_module: bool, **fields: Any) -> Any:
        if not isinstance(name, str):
            raise TypeError(f"an extension's name must be a string, not {type(name).__name__}")
        extension = {"name": name, "is_python_module": bool(is_python_module), **fields}
        key = json.dumps(extension)
        if key not in self.replies:
            self.replies[key] = self._request(extension)
        reply = self.replies[key]
        if "error" in reply:
            raise BuildError(f"Error building extension '{name}':\n{reply['error']}")
        if key not in self._modules:
            self._modules[key] = self.load_folder(reply["folder"], name, bool(is_python_module))
        if not is_python_module:
            return os.path.join(reply["folder"], "host.so")
        # As for any extension module, `import name` works from here on.
        sys.modules.setdefault(name, self._modules[key])
        return self._modules[key]
