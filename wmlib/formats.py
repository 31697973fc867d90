"""How what was stored in format 1 is read as today's format.

Format 1 left part of each recipe in the code. The values here are those of its release, so they
must never follow a change of default.
"""

from typing import Any

Record = dict[str, Any]
FORMAT = 2  # of weights and of tables

# fmt: off
_DESCENT = {"thinnest": 12, "momentum": 0.9, "clip": 1.0}
_BALL = _DESCENT | {
    "optimiser": "muon", "second_momentum": 0.99, "warm_up_steps": 50, "vision_batch": 16,
}
_GAS = _DESCENT | {"optimiser": "adam", "backward": False}
_UNSTATED: dict[str, Record] = {
    "rnn": _BALL | {
        "vision_rate": 4e-3, "dynamics_batch": 1024, "dynamics_rate": 1.5e-2, "free_nats": 0.5,
        "kl_weight": 0.25, "kl_warm_up": 0.3, "contact_weight": 0.1,
    },
    "objects": _BALL | {
        "vision_rate": 3e-2, "dynamics_batch": 128, "dynamics_rate": 1e-2, "compactness": 0.01,
        "rollout": 8, "opening_batch": 256, "opening_weight": 0.02, "surprising": 0.7,
        "hidden_moves": [0.8, 0.1, 0.1], "sudden": 0.3, "smooth_below": 0.05, "shade_scale": 2.5,
    },
    "network": _GAS | {
        "second_momentum": 0.98, "rate_ramp": [0.1, 20.0, 2.0], "rollout_ramp": [0.05, 1.6],
    },
    "descent": _GAS | {"second_momentum": 0.999, "clip": 0.0},
}
# fmt: on
# Every ball recipe held both architectures' fields, and ignored the other's.
_IGNORED = {
    "rnn": {"history_noise"},
    "objects": {"window", "kept", "components", "posterior_noise"},
}


def _recipe(old: Record) -> Record:
    kind = old.get("architecture", "network" if "output" in old else "descent")
    stated = {name: value for name, value in old.items() if name not in _IGNORED.get(kind, ())}
    return {"architecture": kind, **_UNSTATED[kind], **stated}


def upgraded(old: Record, table: str = "") -> Record:
    """The notes of a weights file, or the config of a row of `table`."""
    if table == "lattice_descent":
        return _recipe(old)
    new = {name: value for name, value in old.items() if name not in ("design", "configs")}
    if recipe := old.get("recipe") or old.get("design"):
        new["recipe"] = _recipe(recipe)
    if "configs" in old:  # a backward twin was known by its name alone
        pairs = old["configs"].items()
        new["recipes"] = {name: _recipe(x) | {"backward": name[-1] == "b"} for name, x in pairs}
    return new
