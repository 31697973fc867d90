"""The book's own models on the audit's checks, from the stored tables."""

import json
from collections.abc import Sequence

from wmbook.experiments.sweeps import TABLES
from wmlib.audit import Check
from wmlib.audit.worlds import exam_of
from wmlib.figures.page import Html, fold, markup, table
from wmlib.figures.style import MODELS, label
from wmlib.formats import Record

# Each grade's mark, and a tint that shows on a light or a dark page.
GRADES = {
    "has": ("✓", "0, 114, 178, 0.25"),
    "in part": ("◐", "230, 159, 0, 0.18"),
    "no sign": ("✗", "213, 94, 0, 0.38"),
    "unclear": ("?", "136, 136, 136, 0.2"),
}
KEY = """✓ passes. ◐ fails, but has the ability in part. ✗ shows no sign of it. ? is too close to
    the threshold to tell. A star marks a figure that is good enough, where a part of its check is
    not."""


def stored_audits(world: str) -> dict[str, Record]:
    """Read the audits of the book's own models, which were run with seed 0.

    Parameters
    ----------
    world
        "ball" or "lattice".

    Returns
    -------
    dict
        By model and then by check: the "verdict", the "grade", the "figure" with the ends of its
        interval, the "best" reference's figure, the "signed" mean, the "parts" and the "notes".
    """
    lines = (TABLES / f"{world}_audit.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines[1:]]  # the first line is a header
    return {row["config"]["label"]: row["result"] for row in rows}


def _shaded(text: str, tint: str = "0, 0, 0, 0") -> Html:
    return Html(f'<div class="wm-shade" style="background-color:rgba({tint})">{markup(text)}</div>')


def _number(check: Check, value: float) -> str:
    if value == check.cap != 0:
        return f"{'≤' if check.sign > 0 else '≥'}\u00a0{value:g}".replace("-", "−")
    return format(value, "z.0f" if check.threshold > 5 else "z.2f")


def _cell(check: Check, found: Record) -> Html:
    mark, tint = GRADES[found["grade"]]
    if not found["figure"]:
        return _shaded(Html(f"lost<br>{mark}"), tint)
    value, *ends = found["figure"]
    good_enough = all(check.sign * (end - check.threshold) >= 0 for end in ends)
    star = "*" if good_enough and found["verdict"] != "pass" else ""
    return _shaded(Html(f"{markup(_number(check, value))}<br>{mark}{star}"), tint)


def report_card(world: str, models: Sequence[str] = (), caption: str = "") -> Html:
    """A table of the book's models against the audit's checks.

    Parameters
    ----------
    world
        "ball" or "lattice".
    models
        The rows. By default, every stored model that the book names.
    caption
        Words to put before the key to the marks.

    Returns
    -------
    Html
        The table, under a fold that says what each column measures.
    """
    checks = exam_of(world).checks
    stored = stored_audits(world)
    any_row = next(iter(stored.values()))
    rows: list[list[str]] = [
        ["needs", *(_shaded(f"{x.needs} {x.threshold:g}") for x in checks)],
        ["best from pictures", *(_shaded(_number(x, any_row[x.name]["best"])) for x in checks)],
    ]
    for name in models or [name for name in stored if name in MODELS]:
        rows.append([label(name), *(_cell(x, stored[name][x.name]) for x in checks)])
    columns = table(
        ["Check", "It asks", "Its figure is"], [(x.name, x.question, x.figure) for x in checks]
    )
    card = table(["Model", *(x.name for x in checks)], rows, f"{caption} {KEY}")
    return Html(fold("What each column measures", columns) + card)
