"""Run as a program, with a JSON list of packages. Gives the versions of those that are there."""

import importlib.metadata
import importlib.util
import json
import platform
import sys
from pathlib import Path


def version_of(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        # Triton is also distributed under other names.
        return "installed"


def main() -> None:
    found = [name for name in json.loads(sys.argv[1]) if importlib.util.find_spec(name)]
    versions = {name: version_of(name) for name in found}
    Path(sys.argv[2]).write_text(json.dumps({"python": platform.python_version(), **versions}))


if __name__ == "__main__":
    main()
