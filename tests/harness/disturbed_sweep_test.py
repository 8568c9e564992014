"""A sweep on a machine that misbehaves must store the same verdicts as one on a quiet machine.

WARPMARK_SUSPENSION_S (4) is how long all of the sweep's processes are stopped.
"""

import contextlib
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROBLEMS = "1/19,1/23,1/40,1/47,1/94,1/95,2/12,2/40"
ROWS = "SELECT problem_id, status, speedup, speedup_low, message FROM attempt_texts ORDER BY 1"


def descendants(process):
    found = []
    for listing in Path(f"/proc/{process}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, listing.read_text().split()):
                found += [child, *descendants(child)]
    return found


def send(processes, number):
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, number)


def damage(file, chance):
    with contextlib.suppress(FileNotFoundError):
        if chance.random() < 0.5:
            file.unlink()
        else:
            os.truncate(file, chance.randrange(file.stat().st_size + 1))


class DisturbedSweep(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.cache = self.folder / "cache"

    def start(self, name, jobs):
        command = [os.environ["WARPMARK"], "run", "--name", name, "--db", f"{name}.db"]
        command += ["--model", f"dir:{ROOT}/examples/answers", "--problems", PROBLEMS]
        command += ["--device", "virtual", "--seed", "7", "--timeout", "1", "--jobs", str(jobs)]
        sweep = subprocess.Popen(
            command,
            cwd=self.folder,
            env={**os.environ, "WARPMARK_CACHE_DIR": str(self.cache)},
            stdout=subprocess.DEVNULL,
        )
        self.addCleanup(sweep.wait)
        self.addCleanup(sweep.kill)
        return sweep

    def rows(self, name):
        with contextlib.closing(sqlite3.connect(self.folder / f"{name}.db")) as database:
            return database.execute(ROWS).fetchall()

    def load_the_machine(self):
        for _ in range(2 * len(os.sched_getaffinity(0))):
            busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            self.addCleanup(busy.wait)
            self.addCleanup(busy.kill)

    def suspend(self, sweep):
        processes = [sweep.pid, *descendants(sweep.pid)]
        send(processes, signal.SIGSTOP)
        time.sleep(float(os.environ.get("WARPMARK_SUSPENSION_S", "4")))
        send(processes, signal.SIGCONT)

    def test_ends_with_the_rows_of_a_quiet_one(self):
        self.assertEqual(self.start("quiet", jobs=1).wait(), 0)
        quiet = self.rows("quiet")
        self.assertEqual({row[1] for row in quiet}, {"correct", "wrong_output", "compile_error"})

        chance = random.Random(1)
        # The smaller precompiled header, which takes the least time to build again.
        os.truncate(min(self.cache.glob("headers/*/*.gch"), key=os.path.getsize), 1000)
        for file in self.cache.glob("answers/*/host.so"):
            damage(file, chance)
        self.load_the_machine()
        sweep = self.start("disturbed", jobs=8)
        kills = 0
        for blow in range(60):
            time.sleep(0.3)
            if sweep.poll() is not None:
                break
            if blow in (10, 40):
                self.suspend(sweep)
            if victims := descendants(sweep.pid)[1:]:
                send([chance.choice(victims)], signal.SIGKILL)
                kills += 1
            # Not entries that are being built: what happens to a file in the moment between its
            # writing and its sealing cannot be seen.
            files = [f for f in self.cache.glob(f"*/{'?' * 64}/*") if f.parts[-3] != "headers"]
            damage(chance.choice(files), chance)
        self.assertEqual(sweep.wait(), 0)
        self.assertGreater(kills, 10)
        self.assertEqual(self.rows("disturbed"), quiet)


if __name__ == "__main__":
    unittest.main()
