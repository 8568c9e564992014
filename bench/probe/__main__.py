"""Sets the CPU time of `warpmark eval` at its default size against that at `--size small`."""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.mutants.answers import FOLDER as MUTANT_ANSWERS
from bench.support import ROOT, WARPMARK, met, require_warpmark

MAX_MEDIAN_S = 0.5
MAX_95TH_PERCENTILE_S = 5
MAX_MEMORY_MIB = 1024


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    # Of its largest process.
    memory_mib: float
    is_correct: bool
    is_timed: bool


def cost_of(arguments: list[str]) -> Cost:
    command = [str(WARPMARK), "eval", *arguments, "--device=virtual", "--seed=1", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        verdict = json.loads(process.stdout.read() or "{}")
        usage = os.wait4(process.pid, 0)[2]
    return Cost(
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / 1024,
        verdict.get("status") == "correct",
        verdict.get("speedup") is not None,
    )


def own_answers() -> list[list[str]]:
    folders = (ROOT / "examples/answers", MUTANT_ANSWERS)
    return [
        [f"{path.parent.name.removeprefix('level')}/{int(path.name[:3])}", str(path)]
        for folder in folders
        for path in sorted(folder.glob("level*/*.cu"))
    ]


def run_folder_answers(folders: list[Path], checkout: Path) -> list[list[str]]:
    names = re.compile(r"level_(\d+)_problem_(\d+)_sample_\d+_kernel\.py")
    return [
        [f"{name[1]}/{name[2]}", str(path), f"--kernelbench={checkout}", "--protocol=kernelbench"]
        for folder in folders
        for path in sorted(folder.iterdir())
        if (name := names.fullmatch(path.name))
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.probe", description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, help="KernelBench's run folders")
    parser.add_argument("--kernelbench", type=Path, help="the checkout that has their problems")
    options = parser.parse_args()
    require_warpmark(parser)
    if bool(options.runs) != bool(options.kernelbench):
        parser.error("run folders and --kernelbench go together")
    answers = run_folder_answers(options.runs, options.kernelbench) or own_answers()

    added_s = []
    probed_costs = []
    for arguments in answers:
        # Compiles it, and leaves in the cache what a problem's answers share.
        if not cost_of(arguments).is_correct:
            continue
        probed = cost_of(arguments)
        probed_costs.append(probed)
        added_s.append(probed.cpu_s - cost_of([*arguments, "--size=small"]).cpu_s)
    if not added_s:
        sys.exit("no answer is correct")

    median_s = statistics.median(added_s)
    high_s = sorted(added_s)[math.ceil(0.95 * len(added_s)) - 1]
    memory_mib = max(cost.memory_mib for cost in probed_costs)
    results = (
        (f"added at the median: {median_s:.2f} CPU s", median_s <= MAX_MEDIAN_S),
        (f"at the 95th percentile: {high_s:.2f} CPU s", high_s <= MAX_95TH_PERCENTILE_S),
        (f"largest process: {memory_mib:.0f} MiB", memory_mib < MAX_MEMORY_MIB),
    )
    timed = sum(cost.is_timed for cost in probed_costs)
    print(
        f"{len(added_s)} correct answers, {timed} with a speedup; at most {max(added_s):.2f} s added"
    )
    for text, is_met in results:
        print(f"{text}: {met(is_met)}")
    return 0 if all(is_met for _, is_met in results) else 1


if __name__ == "__main__":
    sys.exit(main())
