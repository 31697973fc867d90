"""Paired differences between two audits of the same prompts."""

import json
import os
from typing import Any

import numpy as np

from wmlib.audit.results import Audit
from wmlib.errors import InputError
from wmlib.files import as_path
from wmlib.statistics import mean

MOST_BYTES = 10_000_000
SHARED = ("protocol", "world", "seed", "episodes")


def _result(source: Audit | str | os.PathLike[str]) -> dict[str, Any]:
    if isinstance(source, Audit):
        return source.as_json()
    try:
        if as_path(source).stat().st_size > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES // 10**6} MB")
        found = json.loads(as_path(source).read_bytes())
        checks = {
            name: {"needs": x["needs"], "values": np.array(x["values"], float).ravel()}
            for name, x in found["checks"].items()
        }
        return {key: found[key] for key in (*SHARED, "model")} | {"checks": checks}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{source} is not a result of `wmlib audit --out NAME.json` ({cause})."
        ) from None


def compare(
    first: Audit | str | os.PathLike[str], second: Audit | str | os.PathLike[str]
) -> dict[str, Any]:
    """For each check that both ran: the first's figure minus the second's, episode by episode."""
    a, b = _result(first), _result(second)
    for key in SHARED:
        if a[key] != b[key]:
            raise InputError(
                f"Results that differ in {key} are never paired (got {a[key]} and {b[key]})."
            )
    checks = {}
    for name, ours in a["checks"].items():
        theirs = b["checks"].get(name, {}).get("values", [])
        if len(ours["values"]) == len(theirs) > 0:
            gap = mean(np.subtract(ours["values"], theirs))
            ahead = "first" if (gap.value > 0) == (ours["needs"] == "≥") else "second"
            checks[name] = {
                "first": float(np.mean(ours["values"])),
                "second": float(np.mean(theirs)),
                "difference": gap.value,
                "low": gap.low,
                "high": gap.high,
                "n": len(theirs),
                "better": "unclear" if gap.low <= 0 <= gap.high else ahead,
            }
    if not checks:
        raise InputError("The two results have no check in common that both ran.")
    return {key: a[key] for key in SHARED} | {
        "first": a["model"],
        "second": b["model"],
        "checks": checks,
    }
