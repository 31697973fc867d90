"""The groups of benchmarks, and printing their timings. `wmlib bench` calls this."""

import json
from collections.abc import Callable, Iterator, Sequence

from wmbook.bench import audits, ball, book, gas, lattice
from wmbook.bench.timing import Timing
from wmlib.errors import unknown

GROUPS: dict[str, Callable[[], Iterator[Timing]]] = {
    "gas": gas.gas,
    "study": lattice.study,
    "rivals": lattice.rivals,
    "inference": lattice.inference,
    "interfaces": lattice.interfaces,
    "box": ball.box,
    "dreams": ball.dreams,
    "games": ball.games,
    "audits": audits.audits,
    "training": ball.training,
    "book": book.builds,
    "tests": book.tests,
}
HEADER = f"{'work':<58}{'seconds':>10}{'baseline':>10}{'ratio':>8}{'MB':>7}  target"


def lines(names: Sequence[str], as_json: bool) -> Iterator[str]:
    """Run these groups, or all but `tests` if none is named. Yield a line for each timing."""
    for name in names:
        if name not in GROUPS:
            raise unknown("group", name, GROUPS)
    if not as_json:
        yield HEADER
    for name in names or [name for name in GROUPS if name != "tests"]:
        for timing in GROUPS[name]():
            ratio = timing.baseline / timing.seconds if timing.baseline else None
            yield json.dumps(vars(timing) | {"ratio": ratio}) if as_json else _row(timing, ratio)


def _row(timing: Timing, ratio: float | None) -> str:
    row = f"{timing.work:<58}"
    for value, width, form in (
        (timing.seconds, 10, ".3g"),
        (timing.baseline, 10, ".3g"),
        (ratio, 8, ".1f"),
        (timing.peak_megabytes, 7, ".0f"),
    ):
        row += ("" if value is None else format(value, form)).rjust(width)
    return f"{row}  {timing.target}".rstrip()
