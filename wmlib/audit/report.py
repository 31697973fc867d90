"""An audit's report, and the book's own models on the same checks."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from wmlib.audit import Audit, writing
from wmlib.audit.worlds import exam_of
from wmlib.figures.film import player
from wmlib.figures.page import Html, badge, fold, markup, table
from wmlib.figures.style import MODELS, label

TABLES = Path(__file__).parent / "tables"  # the book's own audits, which every report shows
MARKS = {"pass": "✓", "fail": "✗", "unclear": "?"}
TINTS = {"pass": "0, 114, 178, 0.2", "fail": "230, 110, 0, 0.35", "unclear": "136, 136, 136, 0.2"}


def _tinted(verdict: str, text: str) -> Html:
    tint = TINTS.get(verdict, "0, 0, 0, 0")  # see-through, for a light or a dark page
    return Html(f'<div class="wm-shade" style="background-color:rgba({tint})">{markup(text)}</div>')


def stored_audits(world: str) -> dict[str, dict[str, Any]]:
    """For each of the book's models, each check's figure and verdict, with seed 0."""
    lines = (TABLES / f"{world}_audit.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines[1:]]  # the first line is a header
    return {row["config"]["label"]: row["result"] for row in rows}


def report_card(world: str, models: Sequence[str] = (), caption: str = "") -> Html:
    """A row for each of the book's models. The key is above, and each column shows its ideal."""
    checks, stored = exam_of(world).checks, stored_audits(world)

    def cell(check: Any, found: Mapping[str, Any]) -> Html:
        if found["verdict"] == "not run":
            return _tinted("", "–")
        spec = "z.0f" if check.threshold > 5 else "z.2f"
        return _tinted(
            found["verdict"],
            Html(f"{markup(format(found['figure'][0], spec))}<br>{MARKS[found['verdict']]}"),
        )

    best = next(iter(stored.values()))
    rows = [
        ["needs", *(_tinted("", f"{x.needs} {x.threshold:g}") for x in checks)],
        [
            "best from pictures",
            *(
                _tinted("", format(best[x.name]["best"], "z.0f" if x.threshold > 5 else "z.2f"))
                for x in checks
            ),
        ],
        *(
            [label(name), *(cell(x, stored[name][x.name]) for x in checks)]
            for name in models or [x for x in stored if x in MODELS]
        ),
    ]
    key = table(
        ["Check", "It asks", "Its figure is"], [(x.name, x.question, x.figure) for x in checks]
    )
    marks = "✓ passes, ✗ fails, ? has an interval that spans the threshold, and – was not run."
    return Html(
        fold("What each column measures", key)
        + table(["", *(x.name for x in checks)], rows, f"{caption} {marks}")
    )


def report(audit: Audit) -> Html:
    words = "".join(f"<p>{escape(sentence)}</p>" for sentence in writing.opening(audit))
    rows = []
    for (name, verdict, figure, needs, best, impostor, n), x in zip(
        writing.rows(audit), audit.checks.values(), strict=True
    ):
        detail = escape(x.reason or f"{x.figure}; n = {n}")
        title = f"<b>{name}</b>: {escape(x.question)}<br><small>{detail}</small>"
        value, _, interval = figure.partition(" ")
        rival = f"{impostor}<br><small>{x.impostor['name'] if x.impostor else ''}</small>"
        rows.append(
            [
                Html(title),
                badge(verdict, {"pass": True, "fail": False}.get(verdict)),
                Html(f"{value}<br><small>{interval}</small>"),
                needs,
                best,
                Html(rival),
            ]
        )
    page = words + table(
        ["Check", "Verdict", "Figure", "Needs", "Best", "Impostor"],
        rows,
        writing.small_print(audit),
    )
    if films := writing.films(audit):
        what = (
            "An episode"
            if audit.checks[next(iter(films))].verdict == "pass"
            else "A typical failure"
        )
        caption = f"{what}, from the last frame that the model was shown: {', '.join(films)}."
        page += player(films, caption, "The truth beside the model's answer.", choice="Check")
    return Html(page + fold("The book's own models, with seed 0", report_card(audit.world)))
