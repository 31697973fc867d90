"""How long the book takes to execute, build and test."""

import tempfile
from collections.abc import Iterator
from functools import partial

from wmbook.bench.timing import Timing, command, python, timed_once
from wmbook.publish.chapters import IN_CHECKOUT, SOURCE
from wmlib.errors import InputError

BUILDS: tuple[tuple[str, list[str], str], ...] = (
    ("a chapter of Part I and the site", ["p08"], "30 s"),
    ("the slowest chapter and the site", ["repaint"], "30 s"),
    ("Part I and the site", ["intro", "lattice"], "120 s"),
    ("the whole book", [], "240 s"),
)


def builds() -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as out:
        for name, chapters, target in BUILDS:
            yield timed_once(name, command("book", *chapters, "--out", out), target=target)


def tests() -> Iterator[Timing]:
    if not IN_CHECKOUT:
        raise InputError("Timing the tests needs a checkout of the project.")
    work = partial(python, str(SOURCE / "do.py"), "test")
    yield timed_once("python do.py test", work, target="480 s")
