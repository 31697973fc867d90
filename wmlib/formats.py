"""The version of our stored weights and tables, and how files of version 1 are read.

A *table* holds the results of a long experiment, one row for each job's *config*. A *recipe* is the
set of settings that a model was trained with. Version 1 stored only some of them, and left the rest
in the code, so the values here fill those in. They are the values of that release, and must never
follow a change of default. The recipe classes, such as `ball.Recipe`, say what each one means.
"""

from typing import Any

Record = dict[str, Any]  # a JSON object
FORMAT = 2  # of weights and of tables

# fmt: off
_OPTIMISER = {"thinnest": 12, "momentum": 0.9, "clip": 1.0}
_BALL = _OPTIMISER | {
    "optimiser": "muon", "second_momentum": 0.99, "warm_up_steps": 50, "vision_batch": 16,
}
_GAS = _OPTIMISER | {"optimiser": "adam", "backward": False}
# Architecture -> the settings that version 1 did not store. Two are the ball's, and two the gas's.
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


def _upgraded_recipe(old: Record) -> Record:
    """A whole recipe. The gas's named no architecture, but only a network's had an `output`."""
    kind = old.get("architecture", "network" if "output" in old else "descent")
    stated = {name: value for name, value in old.items() if name not in _IGNORED.get(kind, ())}
    return {"architecture": kind, **_UNSTATED[kind], **stated}


def upgraded(old: Record, table: str = "") -> Record:
    """The notes of a weights file of version 1, or the config of a row of `table`, as version 2."""
    if table == "lattice_descent":  # there, the whole config was a recipe
        return _upgraded_recipe(old)
    new = {name: value for name, value in old.items() if name not in ("design", "configs")}
    recipe = old.get("recipe") or old.get("design")
    if recipe:
        new["recipe"] = _upgraded_recipe(recipe)
    if "configs" in old:
        # A network that was trained on reversed videos was marked only by a final "b".
        new["recipes"] = {
            name: _upgraded_recipe(config) | {"backward": name.endswith("b")}
            for name, config in old["configs"].items()
        }
    return new
