"""Judges the same answers in a sweep and through the service. Exits with 1 if a target is missed."""

import argparse
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path

from .. import memory
from ..support import WARPMARK, require_warpmark, serving
from .answers import PROBLEM, Answer, draw

MIN_SHARE = 0.9
MAX_GROWTH_MIB = 16
# A small problem leaves the service's own costs the least to hide behind.
FLAGS = ["--device", "virtual", "--size", "small", "--dim", "batch_size=8", "--timeout", "3"]


@dataclass
class Served:
    seconds: float
    refusals: int
    before: memory.Memory
    during: list[memory.Memory]
    after: memory.Memory


def check_statuses(side: str, answers: list[Answer], statuses: list[str]) -> None:
    wrong = {
        f"'{answer.name}' got {status}"
        for answer, status in zip(answers, statuses, strict=True)
        if status != answer.status
    }
    if wrong:
        sys.exit(f"in the {side}, {', '.join(sorted(wrong))}")


def sweep(answers: list[Answer], folder: Path) -> float:
    (folder / "level1").mkdir(parents=True)
    for number, answer in enumerate(answers):
        (folder / f"level1/019_{number:07}.md").write_text(answer.reply)
    flags = f"run --name bench --model dir:. --problems {PROBLEM} --samples {len(answers)}"
    start_s = time.monotonic()
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [WARPMARK, *flags.split(), *FLAGS], cwd=folder, stdout=log, stderr=log
        ) as process,
        # Unused, but it takes time from both sides alike.
        memory.sampling(process.pid),
    ):
        process.wait()
        seconds = time.monotonic() - start_s
    if process.returncode != 0:
        sys.exit(f"the sweep failed:\n{(folder / 'log').read_text()[-2000:]}")
    with closing(sqlite3.connect(folder / "warpmark.db")) as database:
        rows = database.execute("SELECT status FROM attempt_results ORDER BY sample")
        check_statuses("sweep", answers, [status for (status,) in rows])
    return seconds


def evaluate(address: str, answer: Answer) -> tuple[str, int]:
    """The verdict's status, and how many 429s came before it. Any other reply is an error."""
    body = json.dumps({"problem": PROBLEM, "answer": answer.reply})
    refusals = 0
    while True:
        with closing(HTTPConnection(address, timeout=600)) as connection:
            connection.request("POST", "/v1/evaluate", body)
            response = connection.getresponse()
            content = json.load(response)
        if response.status == HTTPStatus.OK:
            return content["status"], refusals
        if response.status != HTTPStatus.TOO_MANY_REQUESTS:
            raise RuntimeError(f"'{answer.name}' got {response.status}: {content}")
        refusals += 1
        time.sleep(int(response.headers["Retry-After"]))


def serve(answers: list[Answer], clients: int) -> Served:
    # Fewer places than clients, so that some are refused all along.
    flags = f"--queue {max(1, clients * 3 // 4)}"
    start_s = time.monotonic()
    with serving([*flags.split(), *FLAGS], {}) as (server, address):
        before = memory.measure(server)
        with memory.sampling(server) as during, ThreadPoolExecutor(clients) as pool:
            results = list(pool.map(lambda answer: evaluate(address, answer), answers))
            seconds = time.monotonic() - start_s
        # The last judge is still leaving.
        time.sleep(1)
        after = memory.measure(server)
    check_statuses("service", answers, [status for status, _ in results])
    return Served(seconds, sum(refusals for _, refusals in results), before, during, after)


def report_memory(served: Served) -> bool:
    count = len(served.during)
    quarters = [served.during[i * count // 4 : (i + 1) * count // 4 + 1] for i in range(4)]
    tree_mib = [statistics.median(sample.tree_mib for sample in part) for part in quarters]
    own_mib = [statistics.median(sample.own_mib for sample in part) for part in quarters]
    before, after = served.before, served.after
    print(
        f"memory      the median of each quarter: {', '.join(f'{mib:.0f}' for mib in tree_mib)} MiB"
        f" in all, at most {max(sample.tree_mib for sample in served.during):.0f}\n"
        f"            of which the server itself: {', '.join(f'{mib:.1f}' for mib in own_mib)}\n"
        f"at rest     {before.tree_mib:.0f} MiB in {before.processes} processes before, "
        f"{after.tree_mib:.0f} MiB in {after.processes} after"
    )
    # The first quarter is where the allocator's pools fill.
    workers_growth_mib = (after.tree_mib - after.own_mib) - (before.tree_mib - before.own_mib)
    growth_mib = max(own_mib[3] - own_mib[1], 0) + max(workers_growth_mib, 0)
    print(f"growth      {growth_mib:.1f} MiB (target {MAX_GROWTH_MIB})")
    return growth_mib < MAX_GROWTH_MIB and after.processes <= before.processes


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.service", description=__doc__)
    parser.add_argument("--evaluations", type=int, default=1000)
    parser.add_argument("--clients", type=int, default=64)
    options = parser.parse_args()
    if min(options.evaluations, options.clients) < 1:
        parser.error("there must be at least one evaluation and one client")
    require_warpmark(parser)

    answers = draw(options.evaluations)
    distinct = list(dict.fromkeys(answers))
    with tempfile.TemporaryDirectory(dir=WARPMARK.parents[1]) as folder:
        # Fills the cache of compiled answers, for both sides.
        sweep(distinct, Path(folder) / "warming")
        sweep_s = sweep(answers, Path(folder) / "timed")
    served = serve(answers, options.clients)

    share = sweep_s / served.seconds
    print(
        f"verdicts    {len(answers)} as expected on each side, from {len(distinct)} answers; "
        f"{sum(answer.status != 'correct' for answer in answers)} hostile or broken\n"
        f"sweep       {len(answers) / sweep_s:.2f} a second\n"
        f"service     {len(answers) / served.seconds:.2f} a second: {share:.1%} "
        f"(target {MIN_SHARE:.0%}), with {options.clients} clients and {served.refusals} 429s"
    )
    is_flat = report_memory(served)
    return 0 if share >= MIN_SHARE and is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
