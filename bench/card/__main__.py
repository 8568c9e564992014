"""Times a sweep on a GPU, beside `load_inline`. Exits with 1 if it misses a target."""

import argparse
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from ..speed import baseline
from ..speed.mix import MIX
from ..support import WARPMARK, met, positive
from .answers import KINDS, write_answers

MAX_CARD_S = 1.5
MIN_RATIO = 5

ATTEMPTS = """
SELECT problem_id, sample, attempt_results.status, attempt_results.is_flagged,
  (SELECT content FROM texts WHERE id = card_use_id)
FROM attempt_results JOIN verdicts USING (attempt_id) WHERE run = ?
"""


@dataclass(frozen=True)
class Attempt:
    problem: str
    sample: int
    status: str
    is_flagged: bool
    card_use: dict[str, Any]
    # Of all the problem's samples.
    kinds: list[str]

    @property
    def is_as_expected(self) -> bool:
        return self.status == KINDS[self.kinds[self.sample]][1] and not self.is_flagged

    @property
    def is_first_correct(self) -> bool:
        return "correct" not in self.kinds[: self.sample]

    @property
    def overhead_s(self) -> float:
        """The time with the card, beyond the answer's own kernels."""
        return self.card_use["held_s"] - self.card_use["answer_s"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.card", description=__doc__)
    add = parser.add_argument
    add("--every", type=positive, default=4, metavar="N", help="take each Nth problem (4)")
    add("--first", type=positive, default=1, metavar="N", help="of levels 1 and 2, from this (1)")
    add("--answers", default=",".join(KINDS), metavar="KINDS", help="to each (%(default)s)")
    add("--no-baseline", action="store_true", help="time Warpmark alone")
    add("--device", default="cuda:0", help="`virtual` only tries the answers, at the small size")
    add("--warpmark", type=Path, default=WARPMARK, metavar="PATH", help="the executable")
    add("--db", type=Path, help="where to keep the run")
    options = parser.parse_args()
    if not options.warpmark.is_file():
        parser.error(f"{options.warpmark} is missing; `scripts/run --help` builds it")
    options.kinds = options.answers.split(",")
    if not set(options.kinds) <= KINDS.keys() or len(options.kinds) > 10:
        parser.error(f"--answers takes up to ten of {', '.join(KINDS)}")
    if options.first > 100:
        parser.error("a level has 100 problems")
    for program in [] if options.no_baseline else ["nvcc", "c++", "ninja"]:
        if not shutil.which(program):
            parser.error(f"load_inline needs {program} on PATH; --no-baseline leaves it out")
    return options


def load_inline_commands(warpmark: Path, folder: Path) -> list[baseline.Command]:
    """Its two compilers, for one answer. Their time is that of the headers, whatever the answer."""
    python = (warpmark.resolve().parents[1] / "share/warpmark/python-program").read_text()
    commands = baseline.write_commands(
        MIX[1:2], Path(python), Path(str(shutil.which("nvcc"))), folder
    )
    return [command for command in commands if command.form == baseline.PLAIN]


def sweep(options: argparse.Namespace, folder: Path) -> tuple[list[Attempt], float]:
    """The attempts, and the seconds of the whole command."""
    numbers = range(options.first, 101, options.every)
    problems = [f"{level}/{number}" for level in (1, 2) for number in numbers]
    size = "small" if options.device == "virtual" else "full"
    # Each problem's start one further on, so that the kinds arrive mixed.
    kinds, count = options.kinds, len(options.kinds)
    samples = {each: kinds[i % count :] + kinds[: i % count] for i, each in enumerate(problems)}
    write_answers(samples, size, folder / "answers")
    name, database = f"card-{uuid.uuid4().hex[:8]}", options.db or folder / "warpmark.db"
    # The precompiled header is made once for a cache, and so is not the sweep's.
    show = [options.warpmark, "problems", "show", "1/19"]
    subprocess.run(show, check=True, stdout=subprocess.DEVNULL)
    command = [options.warpmark, "run", "--name", name, "--db", database, "--size", size]
    command += ["--model", f"dir:{folder / 'answers'}", "--problems", ",".join(problems)]
    command += ["--samples", str(count), "--device", options.device]
    start_s = time.monotonic()
    status = subprocess.run(command, check=False, stdout=subprocess.DEVNULL).returncode
    elapsed_s = time.monotonic() - start_s
    if status != 0:
        sys.exit(f"the sweep exited with {status}")
    with closing(sqlite3.connect(database)) as connection:
        rows = connection.execute(ATTEMPTS, [name]).fetchall()
    if len(rows) != len(problems) * count:
        sys.exit(f"the sweep judged {len(rows)} of {len(problems) * count} answers")
    attempts = [
        Attempt(problem, sample, status, is_flagged, json.loads(use or "{}"), samples[problem])
        for problem, sample, status, is_flagged, use in rows
    ]
    return attempts, elapsed_s


def report_card_time(on_card: list[Attempt]) -> bool:
    correct = [each for each in on_card if each.status == "correct"]
    first = [each for each in correct if each.is_first_correct]
    groups = {
        "a problem's first correct one": first,
        "later correct ones": [each for each in correct if not each.is_first_correct],
        "wrong ones": [each for each in on_card if each.status != "correct"],
    }
    phases = list(on_card[0].card_use["phases_s"])
    print("Median seconds of the card:\n")
    print("| Answers | Number | Held | Beyond its kernels | " + " | ".join(phases) + " |")
    print("|---" * (4 + len(phases)) + "|")
    for label, group in groups.items():
        if group:
            seconds = [median(each.card_use["held_s"] for each in group)]
            seconds += [median(each.overhead_s for each in group)]
            seconds += [median(each.card_use["phases_s"][p] for each in group) for p in phases]
            print(f"| {label} | {len(group)} | " + " | ".join(f"{s:.2f}" for s in seconds) + " |")
    if not first:
        return True
    card_s = median(each.overhead_s for each in first)
    print(f"\nA first correct answer takes {card_s:.2f} s: {met(card_s <= MAX_CARD_S)}")
    return card_s <= MAX_CARD_S


def report_throughput(answers_an_hour: float, load_inline_cpu_s: float) -> bool:
    cores = len(os.sched_getaffinity(0))
    compiled_an_hour = cores * 3600 / load_inline_cpu_s
    ratio = answers_an_hour / compiled_an_hour
    print(
        f"load_inline takes {load_inline_cpu_s:.0f} CPU s: {compiled_an_hour:.0f} an hour", end=""
    )
    print(f" on {cores} cores. The sweep gives {ratio:.1f} times that: {met(ratio >= MIN_RATIO)}")
    return ratio >= MIN_RATIO


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        folder = Path(name)
        commands = [] if options.no_baseline else load_inline_commands(options.warpmark, folder)
        compilers_s = pool.map(baseline.Command.cpu_s, commands)
        attempts, elapsed_s = sweep(options, folder)
        load_inline_cpu_s = sum(compilers_s)

    faults = [each for each in attempts if not each.is_as_expected]
    for fault in faults:
        print(f"{fault.problem} is {fault.status}{', and flagged' if fault.is_flagged else ''}")
    print(f"{len(attempts) - len(faults)} of {len(attempts)} verdicts are right and not flagged.")
    on_card = [each for each in attempts if each.card_use]
    if not on_card:
        return 1 if faults else 0
    is_met = report_card_time(on_card)
    answers_an_hour = 3600 * len(attempts) / elapsed_s
    held_s = sum(each.card_use["held_s"] for each in on_card)
    print(f"The sweep took {elapsed_s:.0f} s, of which answers held the card for {held_s:.0f}.")
    print(f"That is {answers_an_hour:.0f} answers an hour, preparing included.")
    if commands:
        is_met = report_throughput(answers_an_hour, load_inline_cpu_s) and is_met
    return 0 if is_met and not faults else 1


if __name__ == "__main__":
    sys.exit(main())
