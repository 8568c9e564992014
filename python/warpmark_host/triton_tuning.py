"""What @triton.autotune does on the virtual device.

A GPU times every configuration many times, which here would take far too long. So only a few are
candidates. A probe estimates each of them once, and takes the fastest. Where values are checked, the
candidates take turns under the strict protocol, since any of them may be the probe's choice.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from triton.runtime.autotuner import Autotuner

from .triton_driver import Device

# Each costs a compile of some 0.1 s, and the strict protocol has enough calls to check this many.
MAX_CANDIDATES = 6


def _spread_first(configurations: list[Any]) -> list[Any]:
    """Lists tend to run from large tiles to small ones, so the candidates are taken from all over."""
    count = len(configurations)
    chosen = {index * count // MAX_CANDIDATES for index in range(MAX_CANDIDATES)}
    return [configurations[i] for i in sorted(range(count), key=lambda i: i not in chosen)]


class Tuning:
    def __init__(self, device: Device, is_probe: bool, turn_file: Path | None) -> None:
        """The runners of one verdict count their calls in `turn_file`. Without it, none takes turns."""
        self._device = device
        self._is_probe = is_probe
        self._turn_file = turn_file
        self._turn = 0
        self._tuners: set[Any] = set()
        self._left_to_try = 0

    def install(self) -> None:
        prune, time = Autotuner.prune_configs, Autotuner._bench

        def candidates_first(tuner: Any, keywords: dict[str, Any]) -> list[Any]:
            self._tuners.add(tuner)
            ordered = _spread_first(list(prune(tuner, keywords)))
            self._left_to_try = MAX_CANDIDATES if self._is_probe else 1
            count = min(len(ordered), MAX_CANDIDATES)
            first = self._turn % count if count else 0
            return [*ordered[first:count], *ordered[:first], *ordered[count:]]

        def estimate(tuner: Any, *arguments: Any, **keywords: Any) -> list[float]:
            if self._left_to_try == 0:
                return [math.inf]
            tuner.do_bench = self._try_once
            times: list[float] = time(tuner, *arguments, **keywords)
            # One that does not fit the GPU leaves its place to the next.
            self._left_to_try -= times[0] < math.inf
            return times

        Autotuner.prune_configs, Autotuner._bench = candidates_first, estimate
        Autotuner.check_disk_cache = lambda tuner, key, configurations, tune: tune()

    def begin_call(self) -> None:
        if self._turn_file is None:
            return
        with self._turn_file.open("ab") as calls:
            self._turn = calls.tell()
            calls.write(b".")
        for tuner in self._tuners:
            tuner.cache.clear()

    def _try_once(self, launch: Callable[[], None], quantiles: Any) -> list[float]:
        """As on a GPU, this spoils an output that the kernel adds to, unless that is reset."""
        launch()
        return [self._device.take_last_launch_us()]
