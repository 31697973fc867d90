"""What a benchmark is, and how its time and memory are taken."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Event

import psutil

from wmbook.figures.controls import View, panels
from wmlib.errors import RunError

Work = Callable[[], object]


@dataclass(frozen=True)
class Timing:
    """Seconds for one piece of work. `baseline` is the plain version's, for the same work."""

    work: str
    seconds: float
    baseline: float | None = None
    target: str = ""
    peak_megabytes: float | None = None


def best_time(work: Work, repeats: int = 3) -> float:
    """The least of several timings, which is the one that other programs disturbed least."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def _watched(work: Work, pause: float) -> tuple[float, float]:
    """The seconds for one run, and the most megabytes that this process and its children added."""
    here, done = psutil.Process(), Event()

    def resident() -> int:
        total = 0
        for process in (here, *here.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total

    def watch(start: int) -> int:
        peak = start
        while not done.wait(pause):
            peak = max(peak, resident())
        return peak - start

    with ThreadPoolExecutor(1) as pool:
        added = pool.submit(watch, resident())
        try:
            seconds = best_time(work, 1)
        finally:
            done.set()
        return seconds, added.result() / 1e6


def timed(
    title: str, work: Work, baseline: float | None = None, target: str = "", repeats: int = 3
) -> Timing:
    """The best of `repeats` runs, and then one more in which memory is measured."""
    seconds = best_time(work, repeats)
    tracemalloc.start()  # sampling misses a brief array, and tracing misses torch's memory
    try:
        megabytes = max(_watched(work, 0.005)[1], tracemalloc.get_traced_memory()[1] / 1e6)
    finally:
        tracemalloc.stop()
    return Timing(title, seconds, baseline, target, megabytes)


def timed_once(title: str, work: Work, baseline: float | None = None, target: str = "") -> Timing:
    """For long work: one run, watched seldom enough not to slow it."""
    seconds, megabytes = _watched(work, 0.1)
    return Timing(title, seconds, baseline, target, megabytes)


def python(*arguments: str) -> None:
    """Run Python in a new process, as a user would."""
    done = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RunError(f"`python {' '.join(arguments)}` failed:\n{done.stderr}")


def command(*arguments: str) -> Work:
    """The work of one `wmlib` command."""
    return partial(python, "-m", "wmlib", *arguments)


def widget(name: str, view: Callable[[], View]) -> Timing:
    """What a widget does when a control moves."""
    return timed(f"the {name} widget", lambda: panels(*view()), target="0.2 s")
