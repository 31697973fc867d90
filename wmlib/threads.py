"""Splitting work over threads.

Our compiled loops release Python's global lock, so threads run them side by side. No result
depends on how the work was split.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import numba

S = TypeVar("S")
T = TypeVar("T")

# Handing work to a thread costs about as much as touching this many bytes.
WORTH_A_THREAD = 2**21
_inside = threading.local()  # `.task` is true on a thread that is running one of our tasks


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """The pool of the process with this id, since a forked child inherits no threads."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)


def thread_count() -> int:
    """How many threads may be used: one inside a task, and otherwise up to OMP_NUM_THREADS."""
    if getattr(_inside, "task", False):
        return 1
    # Not numba.get_num_threads(), which starts OpenMP and so lifts torch's limit.
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    most = numba.config.NUMBA_NUM_THREADS
    if limit.isdecimal() and int(limit) > 0:
        return min(most, int(limit))
    return most


def in_parallel(task: Callable[[slice], T], count: int, work: float) -> list[T]:
    """Call `task` on slices that cover range(count), one for each thread, and list the results.

    `work` is roughly the bytes that are touched in all. Little work is done in a single slice.
    """
    worthwhile = min(count, int(work // WORTH_A_THREAD))
    parts = min(worthwhile, thread_count()) if worthwhile > 1 else 1
    if parts == 1:
        return [task(slice(0, count))] if count else []

    first, *rest = (slice(count * i // parts, count * (i + 1) // parts) for i in range(parts))
    others = [_pool(os.getpid()).submit(alone, task, part) for part in rest]
    return [alone(task, first), *(other.result() for other in others)]


def in_order(task: Callable[[S], T], items: Sequence[S], most: int) -> Iterator[T]:
    """`task` of each item, yielded in order, with at most `most` under way at once."""
    workers = min(len(items), thread_count(), most)
    if workers <= 1:
        yield from map(task, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(partial(alone, task), items)


def alone(task: Callable[[S], T], item: S) -> T:
    """Run `task(item)`, and let it start no threads of its own, which would only compete."""
    _inside.task = True
    try:
        return task(item)
    finally:
        _inside.task = False
