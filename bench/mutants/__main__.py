"""Injects faults into correct answers, and prints the share that each protocol catches."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from ..support import WARPMARK
from .answers import FOLDER, FRESH_FOLDER, load_answers
from .fresh_rules import FRESH_RULES
from .judge import BenchmarkError, Judge
from .measure import Outcome, measure
from .mutate import mutants_of
from .report import Report
from .rules import RULES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.mutants", description=__doc__)
    add = parser.add_argument
    add("--warpmark", type=Path, default=WARPMARK, metavar="PATH", help="the executable")
    add("--problems", metavar="LIST", help="ids such as 1/23,2/12 (all that have an answer)")
    add("--fresh", action="store_true", help="judge the set that gave the published figure")
    add("--device", default="virtual", metavar="NAME", help="virtual (default) or cuda:N")
    add("--seed", type=int, default=1, metavar="N", help="the secret behind the inputs (1)")
    add("--timeout", type=int, default=5, metavar="SECONDS", help="for one mutant's calls (5)")
    add("--jobs", type=int, default=os.cpu_count() or 1, metavar="N", help="mutants at once")
    add("--work", type=Path, metavar="FOLDER", help="keep the mutants and their verdicts here")
    add("--json", action="store_true", help="print the result as JSON")
    arguments = parser.parse_args()
    if not arguments.warpmark.is_file():
        parser.error(f"{arguments.warpmark} is missing; build it, or give --warpmark")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    return arguments


def run(arguments: argparse.Namespace, work: Path) -> Report:
    folder, rules = (FRESH_FOLDER, FRESH_RULES) if arguments.fresh else (FOLDER, RULES)
    answers = {answer.problem: answer for answer in load_answers(folder)}
    problems = arguments.problems.split(",") if arguments.problems else list(answers)
    if unknown := [problem for problem in problems if problem not in answers]:
        raise BenchmarkError(f"no answer for {','.join(unknown)}; choose from {','.join(answers)}")
    work.mkdir(parents=True, exist_ok=True)
    judge = Judge(
        arguments.warpmark.resolve(), work, arguments.device, arguments.timeout, arguments.jobs
    )
    outcomes: list[Outcome] = []
    for problem in dict.fromkeys(problems):
        own = list(mutants_of(answers[problem], rules))
        print(f"{problem}: {len(own)} mutants", file=sys.stderr)
        outcomes += measure(judge, answers[problem], own, arguments.seed)
    return Report(arguments.device, arguments.seed, outcomes)


def main() -> int:
    arguments = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="warpmark-mutants-") as temporary:
            report = run(arguments, (arguments.work or Path(temporary)).resolve())
    except (BenchmarkError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(report.as_json() if arguments.json else report.as_text())
    return 0


if __name__ == "__main__":
    sys.exit(main())
