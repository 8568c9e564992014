"""Times a sweep on one worker and on two. Exits with 1 if two are not 1.8 times as fast."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from ..support import ROOT, WARPMARK, children_cpu_s, require_warpmark

MIN_GAIN = 1.8


@dataclass(frozen=True)
class Setup:
    label: str
    cores: int
    device: str


# The next answer compiles while one runs and the emulator has threads of its own, so one worker
# that is left both cores is more than one worker. That case is shown too, but is not the baseline.
ONE = Setup("one worker, one core", 1, "virtual:0")
TWO = Setup("two workers, two cores", 2, "virtual:0-1")
ONE_UNPINNED = Setup("one worker, two cores", 2, "virtual:0")


@dataclass
class Measurement:
    wall_s: float
    cpu_s: float


def write_new_answers(folder: Path, count: int) -> None:
    """Each has a kernel name of its own, so that none is in the cache."""
    source = (ROOT / "examples/answers/level1/019_good.cu").read_text()
    (folder / "level1").mkdir()
    for sample in range(count):
        renamed = source.replace("relu_kernel", f"relu_{uuid.uuid4().hex}")
        (folder / f"level1/019_{sample:05}.cu").write_text(renamed)


def measure(setup: Setup, answers: int) -> Measurement:
    """The whole command, with its start-up."""
    cores = sorted(os.sched_getaffinity(0))[: setup.cores]
    flags = (
        f"run --name bench --model dir:. --problems 1/19 --samples {answers} --seed 1 --json "
        f"--device {setup.device}" + (" --size small" if setup.device == "virtual" else "")
    )
    with tempfile.TemporaryDirectory(dir=WARPMARK.parents[1]) as folder:
        write_new_answers(Path(folder), answers)
        start_s, start_cpu_s = time.monotonic(), children_cpu_s()
        process = subprocess.run(
            ["taskset", "--cpu-list", ",".join(map(str, cores)), WARPMARK, *flags.split()],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        measured = Measurement(time.monotonic() - start_s, children_cpu_s() - start_cpu_s)
    if process.returncode != 0:
        sys.exit(f"the sweep failed:\n{process.stderr[-2000:]}")
    statuses = json.loads(process.stdout)["runs"][0]["statuses"]
    if statuses["correct"] != answers:
        sys.exit(f"not every answer was judged correct: {statuses}")
    return measured


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.workers", description=__doc__)
    parser.add_argument("--answers", type=int, default=30, help="in each sweep")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    if min(options.answers, options.repeats) < 1:
        parser.error("--answers and --repeats must be at least 1")
    require_warpmark(parser)
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("it needs two cores")
    return options


def main() -> int:
    options = parse_options()
    # Puts the problem and the precompiled header in the cache.
    measure(TWO, 1)
    runs: dict[Setup, list[Measurement]] = {ONE: [], TWO: [], ONE_UNPINNED: []}
    for _ in range(options.repeats):
        for setup, measurements in runs.items():
            measurements.append(measure(setup, options.answers))

    wall_s = {setup: statistics.median(run.wall_s for run in runs[setup]) for setup in runs}
    for setup, measurements in runs.items():
        busy_cores = statistics.median(run.cpu_s / run.wall_s for run in measurements)
        print(
            f"{setup.label:<24}{60 * options.answers / wall_s[setup]:6.1f} answers a minute, "
            f"{wall_s[ONE] / wall_s[setup]:.2f}x, {busy_cores:.2f} cores busy"
        )
    gain = wall_s[ONE] / wall_s[TWO]
    print(f"two workers give {gain:.2f}x (target {MIN_GAIN}x)")
    return 0 if gain >= MIN_GAIN else 1


if __name__ == "__main__":
    sys.exit(main())
