"""The little that a stored table keeps of an audit."""

from wmlib.audit import Audit, Figure
from wmlib.formats import Record


def _rounded(number: object) -> float | None:
    return round(number, 4) if isinstance(number, float) else None


def _figure(figure: Figure) -> Record:
    return {"verdict": figure.verdict, "figure": [_rounded(x) for x in figure.estimate or ()]}


def as_row(audit: Audit) -> Record:
    """For each check: its verdict, its figure with the interval, and the same for its parts."""
    return {
        name: _figure(check)
        | {
            "grade": check.grade,
            "best": _rounded(check.best and check.best["value"]),
            "signed": _rounded(check.signed),
            "parts": {key: _figure(part) for key, part in check.parts.items()},
            "notes": check.notes,
        }
        for name, check in audit.checks.items()
    }
