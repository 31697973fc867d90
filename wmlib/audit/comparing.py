"""Several audits in one table, and the paired difference between two.

An audit's *result* has a `Finding` for each *check*, which tests one ability of a model:
`findings.py` explains its words, such as lost, cap and ceiling. Audits with the same seed ask about
the same episodes, so two models can be compared episode by episode, or *paired*.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from wmlib.audit import writing
from wmlib.audit.findings import Finding, Record
from wmlib.audit.results import Audit
from wmlib.errors import InputError
from wmlib.statistics import Estimate, mean

Source = Audit | str | os.PathLike[str]
SHARED = ("protocol", "world", "seed", "episodes", "instrument")
COLUMNS = ("value", "low", "high", "verdict", "lost", "ceiling")  # of each check, in a CSV file


class Comparison(dict[str, Any]):
    """Models against checks. It is a dictionary of JSON values, and it prints as a table.

    Its keys are `models` and those of `shared`. For two results it also has their names, `first`
    and `second`, and under `checks` each check's paired difference.

    Parameters
    ----------
    models
        Each model's `name`, its number of `results`, and its `checks`. Each check has `value`,
        `low`, `high`, `verdict`, `lost` and `ceiling`, and all that as `text`.
    shared
        The `protocol`, `world`, `seed`, `episodes` and `instrument` that the results share.
    """

    command: ClassVar[str] = "compare"

    def __init__(self, models: Sequence[object], shared: Mapping[str, object]) -> None:
        super().__init__(models=models, **shared)

    @property
    def title(self) -> str:
        """The world and the settings."""
        return "Comparison ({world}, protocol {protocol}, seed {seed})".format(**self)

    def table(self) -> list[list[str]]:
        """The printed table.

        Returns
        -------
        list of lists of str
            A header, and a row for each check, with a column for each model.
        """
        models = self["models"]
        header = ["check", *(model["name"] for model in models)]
        rows = [
            [name, *(model["checks"][name]["text"] for model in models)]
            for name in models[0]["checks"]
        ]
        if "checks" in self:
            header = ["check", f"A: {header[1]}", f"B: {header[2]}", "A − B", "n", "better"]
            for row in rows:
                row += _paired_cells(self["checks"].get(row[0]))
        return [header, *rows]

    def records(self) -> list[dict[str, object]]:
        """The rows of the CSV file.

        Returns
        -------
        list of dicts
            One for each model, by column.
        """
        return [
            {"model": model["name"], "results": model["results"]}
            | {key: self[key] for key in SHARED}
            | {f"{name}_{key}": x[key] for name, x in model["checks"].items() for key in COLUMNS}
            for model in self["models"]
        ]

    def as_json(self) -> Record:
        """The figures, as `--json` prints them.

        Returns
        -------
        dict
            A plain copy.
        """
        return dict(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table to a file. Only an earlier comparison is replaced.

        Parameters
        ----------
        path
            Its suffix chooses HTML, JSON, CSV or LaTeX.
        """
        writing.save(self, path)

    def __repr__(self) -> str:
        return writing.render("comparison.txt", result=self, table=writing.aligned(self.table()))

    def _repr_html_(self) -> str:
        return writing.render("comparison.html", result=self)


def _paired_cells(pair: dict[str, Any] | None) -> list[str]:
    """A row's last three cells: the difference, its number of episodes, and the better model."""
    if pair is None:
        return ["", "", ""]
    gap = Estimate(pair["difference"], pair["low"], pair["high"])
    return [
        f"{gap:+.3f}",
        str(pair["n"]),
        {"first": "A", "second": "B"}.get(pair["better"], "unclear"),
    ]


def _paired(ours: Finding, theirs: Finding) -> Record | None:
    """The mean difference between two findings' episodes, or None if they cannot be paired.

    A lost episode counts as the worst possible, so that losing it gains nothing.
    """
    if not len(ours.values) == len(theirs.values) > 1:
        return None
    values = np.array(
        [[x.cap if y is None else y for y in x.values] for x in (ours, theirs)], float
    )
    if np.isnan(values).any():
        return None
    gap = mean(values[0] - values[1])
    ahead = "first" if (gap.value > 0) == (ours.needs == "≥") else "second"
    return {
        "first": float(values[0].mean()),
        "second": float(values[1].mean()),
        "difference": gap.value,
        "low": gap.low,
        "high": gap.high,
        "n": len(ours.values),
        "better": "unclear" if gap.low <= 0 <= gap.high else ahead,
    }


def _cell(findings: Sequence[Finding]) -> Record:
    """One result's figure with its interval, or the mean of several with their range."""
    if not findings:
        return dict.fromkeys(COLUMNS) | {"verdict": "not run", "text": "not run"}
    first = findings[0]
    value, low, high = first.value, first.low, first.high
    text = first.text
    verdict = first.verdict
    if len(findings) > 1:
        verdict = f"{[x.verdict for x in findings].count('pass')} of {len(findings)} pass"
        values = [x.value for x in findings if x.value is not None]
        if values:
            value, low, high = float(np.mean(values)), min(values), max(values)
            text = f"{first.shown(value)} ({first.shown(low)} to {first.shown(high)})"
    ceilings = [x.ceiling for x in findings if x.ceiling is not None]
    ceiling = float(np.mean(ceilings)) if ceilings else None
    if ceilings:
        text += f" (ceiling {first.shown(ceiling)})"
    lost = float(np.mean([x.lost or 0 for x in findings]))
    text = f"{text} {verdict}, {lost:.1%} lost" if lost else f"{text} {verdict}"
    return dict(zip(COLUMNS, (value, low, high, verdict, lost, ceiling), strict=True), text=text)


def compare(
    first: Source, second: Source | None = None, *others: Source, pool: bool = False
) -> Comparison:
    """Set the results of any number of audits side by side.

    They must share their protocol, world, seed, episodes and instrument.

    Parameters
    ----------
    first, second
        Each is an `Audit`, or the path of one that was saved as JSON. If there are just these two,
        they also get their difference, the first minus the second, paired episode by episode.
    *others
        Any further results.
    pool
        Count results of one name as training seeds of one model, and give their mean and range.
        The audits' seeds may then differ, if every name has the same ones.

    Returns
    -------
    Comparison
        A dictionary that prints, and shows in a notebook, as a table.
    """
    sources = [source for source in (first, second, *others) if source is not None]
    audits = [x if isinstance(x, Audit) else Audit.load(x) for x in sources]
    by_model: dict[object, list[Audit]] = {}
    for place, audit in enumerate(audits):
        by_model.setdefault(audit.model if pool else place, []).append(audit)
    groups = list(by_model.values())

    shared = {}
    for key in SHARED:
        # Each model's distinct values. They must agree, and only a seed may have several.
        found = [sorted({getattr(audit, key) for audit in group}) for group in groups]
        if any(x != found[0] for x in found) or (len(found[0]) > 1 and key != "seed"):
            got = " and ".join(dict.fromkeys(str(getattr(audit, key)) for audit in audits))
            raise InputError(f"Results that differ in {key} are never compared (got {got}).")
        shared[key] = found[0][0] if len(found[0]) == 1 else found[0]

    def ran(name: str, group: list[Audit]) -> list[Finding]:
        """The findings of one check, in those of these audits that ran it."""
        return [x.checks[name] for x in group if name in x.checks and x.checks[name].values]

    known = dict.fromkeys(name for audit in audits for name in audit.checks)
    names = [name for name in known if ran(name, audits)]
    models = [
        {
            "name": group[0].model,
            "results": len(group),
            "checks": {name: _cell(ran(name, group)) for name in names},
        }
        for group in groups
    ]
    comparison = Comparison(models, shared)
    if len(audits) == len(groups) == 2:
        both = {name: ran(name, audits) for name in names}
        pairs = {name: _paired(*findings) for name, findings in both.items() if len(findings) == 2}
        if not pairs:
            raise InputError("The two results have no check in common that both ran.")
        comparison.update(first=audits[0].model, second=audits[1].model)
        comparison["checks"] = {name: pair for name, pair in pairs.items() if pair}
    return comparison
