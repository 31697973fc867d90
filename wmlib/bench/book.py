"""How long the book takes to execute and build."""

import tempfile
from collections.abc import Iterator
from functools import partial

from wmlib.bench.timing import Timing, best_time, command

BUILDS: tuple[tuple[str, list[str], str], ...] = (
    ("one chapter and the site", ["p08"], "30 s"),
    ("Part I and the site", ["intro", "lattice"], "120 s"),
    ("the whole book", [], "240 s"),
)


def timings() -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as out:
        for name, chapters, target in BUILDS:
            build = partial(command, "book", *chapters, "--out", out)
            yield Timing(name, best_time(build, 1, warm_up=False), target=target)
