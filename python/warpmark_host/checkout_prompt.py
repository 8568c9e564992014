"""Has a KernelBench checkout's own prompt constructor write its prompt.

Run as a program, with {checkout, option, precision, backend, marker} as JSON. Gives the prompt with the
marker in place of a problem's source.
"""

import importlib
import json
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from unittest.mock import MagicMock


class StandIns(MetaPathFinder, Loader):
    """The constructor's module imports PyTorch and every provider's client, and uses none."""

    def __init__(self, real_packages: set[str]) -> None:
        self.real_packages = real_packages

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.partition(".")[0] in self.real_packages:
            return None
        return ModuleSpec(fullname, self, is_package=True)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return MagicMock(__path__=[], __spec__=spec)

    def exec_module(self, module: ModuleType) -> None:
        pass


def provide_tomli() -> None:
    for name in ("tomllib", "tomli", "pip._vendor.tomli"):
        try:
            sys.modules["tomli"] = importlib.import_module(name)
            return
        except ImportError:
            continue


def find_constructor(
    checkout: Path, option: str, precision: str, backend: str
) -> Callable[[str], str]:
    provide_tomli()
    sys.meta_path.insert(0, StandIns({"src", "kernelbench", "tomli", *sys.stdlib_module_names}))
    sys.path[:0] = [str(checkout), str(checkout / "src")]
    for package, folder in (("kernelbench", "src/kernelbench"), ("src", "src")):
        if (checkout / folder / "prompt_constructor_toml.py").exists():
            module = importlib.import_module(f"{package}.prompt_constructor_toml")
            return lambda source: str(
                module.get_prompt_for_backend(source, backend, option=option, precision=precision)
            )
    if not (checkout / "src/prompt_constructor.py").exists():
        raise LookupError("it has no prompt constructor under src/")
    if (option, backend) != ("one_shot", "cuda"):
        raise LookupError("a checkout as old as this has the one-shot prompt alone, for CUDA")
    module = importlib.import_module("src.prompt_constructor")
    return lambda source: str(module.prompt_generate_custom_cuda_from_prompt_template(source))


def prompt_with_marker(
    checkout: str, option: str, precision: str, backend: str, marker: str
) -> str:
    construct = find_constructor(Path(checkout), option, precision, backend)
    prompt = construct(marker)
    sample = "\nimport torch\n\nclass Model:\n    sizes = {'n': 1}  # A comment.\n\n"
    if marker not in prompt or construct(sample) != prompt.replace(marker, sample):
        raise LookupError("its constructor does not copy a problem's source as it is")
    return prompt


def main() -> None:
    try:
        result = {"prompt": prompt_with_marker(**json.loads(sys.argv[1]))}
    except Exception as error:
        cause = "" if type(error) is LookupError else f"{type(error).__name__}: "
        result = {"error": f"{cause}{error}"}
    Path(sys.argv[2]).write_text(json.dumps(result))


if __name__ == "__main__":
    main()
