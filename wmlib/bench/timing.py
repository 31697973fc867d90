"""What a benchmark is, and how it is timed."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from wmlib.errors import RunError


@dataclass(frozen=True)
class Timing:
    """Seconds for one piece of work. `baseline` is the plain version's, for the same work."""

    work: str
    seconds: float
    baseline: float | None = None
    target: str = ""
    peak_megabytes: float | None = None


def best_time(work: Callable[[], object], repeats: int = 5, warm_up: bool = True) -> float:
    """The least of several timings, which is the one that other programs disturbed least."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments: str) -> str:
    """Run `wmlib` as a user would, in a new process, and return what it printed."""
    done = subprocess.run(
        [sys.executable, "-m", "wmlib", *arguments], capture_output=True, text=True
    )
    if done.returncode:
        raise RunError(f"`wmlib {' '.join(arguments)}` failed:\n{done.stderr}")
    return done.stdout
