"""Times a sweep of 250 problems, and one ten times as long. Exits with 1 if a target is missed."""

import argparse
import asyncio
import itertools
import os
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from .. import memory
from ..speed.mix import EXAMPLES, renamed
from ..support import WARPMARK, children_cpu_s, keep_to_two_cores, met, positive, require_warpmark
from ..sweep.mock_server import Connection, Traffic, response_writes

CORES = 2
MIN_BUSY = 0.9
# What two runs of the same sweep may differ by.
MAX_GROWTH = 1.1
# Beside a small process, SQLite's page cache and the allocator's pools are over a tenth.
MAX_OWN_GROWTH_MIB = 16
LATENCY_S = 0.2
NEW_ONE_IN = 25

PROBLEM = """// ReLU of each element.
#include <warpmark/problem.h>

const int64_t dim = warpmark::dim("dim", {{.full = 393216, .small = {length}}});

void declare(warpmark::Problem& problem) {{ problem.input("x", {{4, dim}}); }}

torch::Tensor forward(torch::Tensor x) {{ return torch::relu(x); }}
"""
ANSWER = (EXAMPLES / "level1/019_good.cu").read_text()


@dataclass
class Measurement:
    answers: int
    wall_s: float
    cpu_s: float
    samples: list[memory.Memory]
    # When each verdict was stored, to the second.
    verdict_times_s: list[float]

    @property
    def busy(self) -> float:
        return self.cpu_s / (CORES * self.wall_s)

    @property
    def tree_mib(self) -> float:
        """The median of the last half, since compilers come and go."""
        return statistics.median(each.tree_mib for each in self.samples[len(self.samples) // 2 :])

    @property
    def own_mib(self) -> float:
        return max(each.own_mib for each in self.samples)

    def row(self, label: str) -> str:
        return (
            f"| {label} | {self.answers} | {self.wall_s:.1f} | {self.busy:.1%} "
            f"| {self.wall_s / self.answers:.3f} | {self.cpu_s / self.answers:.3f} "
            f"| {self.tree_mib:.0f} | {max(each.tree_mib for each in self.samples):.0f} "
            f"| {self.own_mib:.1f} |"
        )

    def slowing(self) -> float:
        """The time that the last quarter of the verdicts took, over the first's."""
        times_s, count = self.verdict_times_s, len(self.verdict_times_s) // 4
        return (times_s[-1] - times_s[-1 - count]) / max(times_s[count] - times_s[0], 1)


def write_problems(folder: Path, count: int) -> None:
    folder.mkdir()
    for number in range(count):
        (folder / f"relu_{number:04}.cpp").write_text(PROBLEM.format(length=256 + number))


def responses(new_one_in: int) -> Iterator[list[bytes]]:
    for number in itertools.count(1):
        code = ANSWER if number % new_one_in else renamed(ANSWER)
        yield response_writes(f"Attempt {number}.\n\n```cuda\n{code}```\n", event_chars=128)


def verdict_times_s(database: Path, answers: int) -> list[float]:
    with closing(sqlite3.connect(database)) as connection:
        query = "SELECT status, julianday(created_at) * 86400 FROM verdicts ORDER BY 2"
        rows = connection.execute(query).fetchall()
    statuses = Counter(status for status, _ in rows)
    if statuses != {"correct": answers}:
        sys.exit(f"not all {answers} answers were judged correct: {dict(statuses)}")
    return [time_s for _, time_s in rows]


async def sweep(problems: Path, samples: int, new_one_in: int, cache: Path) -> Measurement:
    """The whole command, with its start-up, into a new database."""
    traffic = Traffic(responses(new_one_in), LATENCY_S)
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(traffic), "127.0.0.1", 0)
    flags = (
        f"run --name bench --samples {samples} --device virtual --size small "
        "--model openai-compatible:mock "
        f"--base-url http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    )
    variables = {
        "WARPMARK_API_KEY": "sk-for-the-mock",
        "WARPMARK_CACHE_DIR": str(cache),
        "WARPMARK_NVCC": "off",
    }
    folder = Path(tempfile.mkdtemp(dir=problems.parent))
    with closing(server), (folder / "log").open("w") as log:
        start_s, start_cpu_s = time.monotonic(), children_cpu_s()
        process = await asyncio.create_subprocess_exec(
            WARPMARK,
            *flags.split(),
            f"--problems={problems}",
            cwd=folder,
            env=os.environ | variables,
            stdout=log,
            stderr=log,
        )
        with memory.sampling(process.pid) as sizes:
            await process.wait()
        wall_s, cpu_s = time.monotonic() - start_s, children_cpu_s() - start_cpu_s
    if process.returncode != 0:
        sys.exit(f"the sweep failed:\n{(folder / 'log').read_text()[-2000:]}")
    answers = samples * len(list(problems.iterdir()))
    times_s = verdict_times_s(folder / "warpmark.db", answers)
    return Measurement(answers, wall_s, cpu_s, sizes, times_s)


def report(first: Measurement, short: Measurement, long: Measurement) -> bool:
    results = [min(first.busy, long.busy) > MIN_BUSY]
    print(
        f"\ncores busy: {first.busy:.1%} in the first sweep and {long.busy:.1%} in the long one "
        f"(target {MIN_BUSY:.0%}): {met(results[-1])}"
    )
    growths = {
        "time for an answer, long over short": (long.wall_s / long.answers)
        / (short.wall_s / short.answers),
        "time for an answer, the long sweep's last quarter over its first": long.slowing(),
        "memory of all processes, long over short": long.tree_mib / short.tree_mib,
    }
    for label, growth in growths.items():
        results.append(growth < MAX_GROWTH)
        print(f"{label}: {growth:.2f} (target under {MAX_GROWTH}): {met(results[-1])}")
    growth_mib = long.own_mib - short.own_mib
    results.append(growth_mib < MAX_OWN_GROWTH_MIB)
    print(
        f"memory of warpmark itself, long less short: {growth_mib:.1f} MiB "
        f"(target under {MAX_OWN_GROWTH_MIB}): {met(results[-1])}"
    )
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.long_sweep", description=__doc__)
    parser.add_argument("--problems", type=positive, default=250)
    parser.add_argument("--samples", type=positive, default=10, help="in the long sweep")
    parser.add_argument("--cache", type=Path, help="a cache to use, in place of an empty one")
    options = parser.parse_args()
    require_warpmark(parser)
    keep_to_two_cores(parser)

    with tempfile.TemporaryDirectory(dir=WARPMARK.parents[1]) as name:
        folder = Path(name)
        cache = (options.cache or folder / "cache").resolve()
        write_problems(folder / "one", 1)
        write_problems(folder / "all", options.problems)
        # Puts the precompiled header and the repeated answer in the cache.
        asyncio.run(sweep(folder / "one", 1, NEW_ONE_IN, cache))
        print(
            "| Sweep | Answers | Seconds | Cores busy | Seconds an answer | CPU seconds an answer "
            "| MiB, median | MiB, most | MiB of `warpmark` |\n" + "|---" * 9 + "|"
        )
        plans = {"first": (1, 1), "short": (1, NEW_ONE_IN), "long": (options.samples, NEW_ONE_IN)}
        measured = []
        for label, (samples, new_one_in) in plans.items():
            measured.append(asyncio.run(sweep(folder / "all", samples, new_one_in, cache)))
            print(measured[-1].row(label), flush=True)
    return 0 if report(*measured) else 1


if __name__ == "__main__":
    sys.exit(main())
