"""The twelve predictions, their verdicts and the scoreboard, as tables for the book's pages."""

from __future__ import annotations

from html import escape

from wmlib.figures.page import Html, badge, fold, markup, table
from wmlib.lattice import Filming, Scoreboard
from wmlib.lattice.predictions.verdicts import Prediction, Reading, Verdict, format_value
from wmlib.statistics import mean

CHAPTERS = {
    "P1": "p01_laws",
    "P2": "p02_single_frames",
    "P3": "p03_recall",
    "P4": "p04_mosaic",
    "P5": "p05_matter",
    "P6": "p06_word",
    "P7": "p07_wall",
    "P8": "p08_steering",
    "P9": "p09_reversal",
    "P10": "p10_attribution",
    "P11": "p11_learned_rule",
    "P12": "p12_guessed_world",
}


def outcome(held: bool, yes: str = "held", no: str = "failed") -> Html:
    """A coloured badge that reads `yes` or `no`."""
    return badge(yes if held else no, bool(held))


def _status(settings: Filming) -> str:
    """A sentence that says whether these settings are the registered ones."""
    if settings.registered:
        return f"Registered settings, seed {settings.seed}."
    values = ", ".join(f"{name} {value}" for name, value in settings)
    return f"Exploratory: these are not the registered settings ({values})."


def _measured(reading: Reading) -> Html:
    """A clause's value, with its 95% interval if it is a mean over runs."""
    text = markup(format_value(reading.value))
    if reading.per_run is not None:
        _, low, high = mean(reading.per_run)
        spread = f"{low:.2f} to {high:.2f}, n = {len(reading.per_run)}"
        text += f"<br><small>{markup(spread)}</small>"
    return Html(text)


def registered(prediction: Prediction, settings: Filming) -> Html:
    """What was predicted: each clause with its threshold, and the confidence.

    Parameters
    ----------
    prediction : Prediction
        One of `lattice.PREDICTIONS`.
    settings : Filming
        The study's settings, with which some thresholds scale.

    Returns
    -------
    Html
        A folded table.
    """
    rows = [
        (c.description, c.requirement(settings).replace(" ", "\u00a0")) for c in prediction.clauses
    ]
    clauses = "clause" if len(rows) == 1 else f"{len(rows)} clauses"
    summary = f"Registered with {prediction.confidence:.0%} confidence. See its {clauses}."
    return fold(summary, table(["Clause", "Needs"], rows))


def verdict(result: Verdict) -> Html:
    """The outcome, and each clause's measured value beside its threshold.

    Parameters
    ----------
    result : Verdict
        What a prediction's `judge` returned.

    Returns
    -------
    Html
        A heading and a table.
    """
    readings = result.readings.values()
    rows = [
        (
            reading.clause.description,
            _measured(reading),
            reading.clause.requirement(result.settings).replace(" ", "\u00a0"),
            outcome(reading.held, "met", "missed"),
        )
        for reading in readings
    ]
    sampled = any(reading.per_run is not None for reading in readings)
    note = (
        "Small figures are 95% intervals over runs, for this one training set." if sampled else ""
    )
    head = f"<b>{result.prediction.id} {outcome(result.held)}</b> {_status(result.settings)}"
    return Html(f"<p>{head}</p>{table(['Clause', 'Measured', 'Needs', 'Result'], rows, note)}")


def scoreboard(board: Scoreboard) -> Html:
    """All twelve verdicts, each linked to its chapter.

    Parameters
    ----------
    board : Scoreboard
        What `lattice.scoreboard` returned.

    Returns
    -------
    Html
        A table.
    """
    rows = []
    for name, result in board.verdicts.items():
        missed = (
            f"<br><small>{escape(r.clause.description)}: {format_value(r.value)}, against "
            f"{escape(r.clause.requirement(board.settings))}</small>"
            for r in result.readings.values()
            if not r.held
        )
        link = f'<a href="{CHAPTERS[name]}.html">{name}. {escape(result.prediction.title)}</a>'
        rows.append(
            (
                Html(link + "".join(missed)),
                f"{result.prediction.confidence:.0%}",
                outcome(result.held),
            )
        )
    note = f"{_status(board.settings)} Under a failed prediction are the clauses that it missed."
    return table(["Prediction", "Confidence", "Verdict"], rows, note)
