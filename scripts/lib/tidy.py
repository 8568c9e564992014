"""Runs clang-tidy on files, and skips those that have passed with the very same inputs.

Usage: tidy.py BUILD_FOLDER PASSES_FOLDER [CLANG_TIDY_OPTION...] < NUL-separated files

A pass is kept as an empty file in PASSES_FOLDER. Its name is a hash of all that clang-tidy reads:
its version, options and settings, the compile command, and the bytes of every file that is included.
The checkout's own path is left out, so clones share their passes.
"""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SETTINGS = ROOT / ".clang-tidy"
KEPT_FOR_S = 30 * 24 * 3600
CORES = len(os.sched_getaffinity(0))


def digest_of(path: str) -> str:
    status = os.stat(path)
    return digest_of_version(path, status.st_mtime_ns, status.st_size)


@cache
def digest_of_version(path: str, _changed_ns: int, _size_bytes: int) -> str:
    content = Path(path).read_bytes().replace(os.fsencode(ROOT), b"")
    return hashlib.sha256(content).hexdigest()


def includes_by_source(database: Path) -> dict[Path, set[str]]:
    """With the source itself. One that cannot be scanned is left out, and so is always checked."""
    scan = ["clang-scan-deps", f"--compilation-database={database}", "-j", str(CORES)]
    scan += ["--format=experimental-full", "--resource-dir-recipe=invoke-compiler"]
    scanned = subprocess.run(scan, capture_output=True, text=True, check=False)
    if not scanned.stdout:
        sys.exit(f"clang-scan-deps failed: {scanned.stderr}")
    includes: dict[Path, set[str]] = defaultdict(set)
    for unit in json.loads(scanned.stdout)["translation-units"]:
        for command in unit["commands"]:
            includes[Path(command["input-file"])].update(command["file-deps"])
    return dict(includes)


def commands_by_source(database: Path) -> dict[Path, list[str]]:
    commands = defaultdict(list)
    for entry in json.loads(database.read_text()):
        commands[Path(entry["file"])].append(entry["command"])
    return commands


def name_of_pass(texts: list[str], files: set[str]) -> str:
    parts = texts + [f"{path} {digest_of(path)}" for path in files]
    lines = sorted(part.replace(str(ROOT), "") for part in parts)
    return hashlib.sha256(os.fsencode("\n".join(lines))).hexdigest()


def main() -> int:
    build, passes, options = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    sources = [Path(name).absolute() for name in sys.stdin.read().split("\0") if name]
    tidy = ["clang-tidy", "--quiet", "-p", str(build), f"--config-file={SETTINGS}", *options]
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    includes = includes_by_source(build / "compile_commands.json")
    commands = commands_by_source(build / "compile_commands.json")
    passes.mkdir(parents=True, exist_ok=True)

    def mark_of(source: Path) -> Path | None:
        if source not in includes:
            return None
        texts = [version, " ".join(options), *commands[source]]
        return passes / name_of_pass(texts, includes[source] | {str(SETTINGS)})

    def check(source: Path) -> str:
        mark = mark_of(source)
        if mark is not None and mark.exists():
            mark.touch()
            return "unchanged"
        run = subprocess.run([*tidy, source], capture_output=True, text=True, check=False)
        if run.returncode != 0:
            print(run.stdout + run.stderr, end="", flush=True)
            return "failed"
        # A file may have been edited meanwhile.
        if mark is not None and mark == mark_of(source):
            mark.touch()
        return "passed"

    with ThreadPoolExecutor(CORES) as pool:
        results = list(pool.map(check, sources))
    for mark in passes.iterdir():
        if mark.stat().st_mtime < time.time() - KEPT_FOR_S:
            mark.unlink(missing_ok=True)
    counts = (f"{results.count(each)} {each}" for each in ("passed", "unchanged", "failed"))
    print(f"clang-tidy, by file: {', '.join(counts)}", file=sys.stderr)
    return 1 if "failed" in results else 0


if __name__ == "__main__":
    sys.exit(main())
