"""Every figure of Part II, for three training seeds of each of its four models.

Shown in the chapter "Published against ours". A key names a figure read by the probe, or from the
model's state. The same figure by the pixel instrument has "pixels: " before its key.
"""

from typing import Any

import numpy as np

from wmbook.experiments.ball.jobs import job, trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmbook.measures.english import english
from wmlib.ball.measures import causal
from wmlib.ball.measures.instruments import Instrument
from wmlib.ball.models.recipe import RECIPES
from wmlib.ball.world.episodes import Episodes, fresh, in_band
from wmlib.formats import Record
from wmlib.statistics import Estimate, bootstrap, ratio

MODELS = ("rnn", "rnn-v1-encoder", "rnn-blind", "rnn-v1")
SEEDS = (0, 1, 2)
WARM_UPS = (1, 2, 4, 8)
PREFIXES: dict[Instrument, str] = {"probe": "", "pixels": "pixels: "}
# M with the study's window, noise and memory, for as many frames as its 35 epochs.
LONG_MEMORY = RECIPES["rnn"].but(window=32, kept=0, posterior_noise=1.0, dynamics_steps=3076)
# With none of our other choices either. The study gives no schedule for V, so it gets a long one.
UNTUNED = LONG_MEMORY.but(
    optimiser="adam",
    second_momentum=0.999,
    kl_weight=1,
    contact_weight=1,
    vision_steps=8000,
    vision_batch=32,
    vision_rate=1e-3,
    dynamics_rate=1e-3,
)
Figures = dict[str, Estimate]


def _causal(model: Any, test: Episodes, instrument: Instrument) -> Figures:
    figures = causal.causal_tests(model, len(test), instrument=instrument)
    figures["r_after_1"] = figures["cold_start_r"]
    for frames in WARM_UPS[1:]:
        figures[f"r_after_{frames}"] = causal.cold_start(model, test, frames, instrument).r
    floor = causal.speed_floor(model, test, instrument)
    band, survivors = in_band(len(test)), causal.cold_start(model, test, 1, instrument).survivors
    return figures | {
        "floor_r": floor.r,
        "floor_slope": floor.slope,
        "survivors_r": survivors.r,
        "survivors_slope": survivors.slope,
        "band_r": causal.cold_start(model, band, 1, instrument).r,
        "band_floor_r": causal.speed_floor(model, band, instrument).r,
    }


def _dreams(model: Any, test: Episodes, instrument: Instrument) -> Figures:
    from wmbook.measures.diagnostics import wall_bounces

    reach = causal.horizon(model, test, instrument=instrument)
    made, chance = wall_bounces(reach)
    figures = {"horizon": reach.mean, "bounces": made, "bounces_chance": chance}
    if model.recipe.world == "v2":
        for third, (frames, diameters) in reach.by_mass().items():
            figures |= {f"horizon_{third}_frames": frames, f"horizon_{third}_diameters": diameters}
        unseen = causal.horizon(model, in_band(len(test)), instrument=instrument)
        pushes = english(model, test, instrument)
        figures |= {"english_mass_r": pushes.mass_r, "english_dream_r": pushes.dream_r}
        figures["band_horizon"] = unseen.mean
    return figures


def _vision(model: Any, test: Episodes) -> Figures:
    """The colour's round trip, and the probe's position error over that of world v1's twin."""
    from wmbook.measures.diagnostics import round_trip

    ends = round_trip(model, test, np.array([0.5, 2])).T
    twin = (
        trained(model.recipe.but(world="v1").model_dump(), model.seed),
        fresh(len(test), world="v1"),
    )
    errors = (
        causal.horizon_floor(*x, 24, "probe").errors.mean(axis=1) for x in ((model, test), twin)
    )
    light, heavy = (bootstrap(np.nanmedian, masses) for masses in ends)
    return {
        "light_returns": light,
        "heavy_returns": heavy,
        "floor_over_v1": bootstrap(ratio, *errors),
    }


def _state(model: Any, test: Episodes, control: bool) -> Figures:
    from wmbook.measures.diagnostics import Readout, contact_anticipation, paddle_gap
    from wmbook.measures.probes import KINDS, Kind

    wanted: list[tuple[str, str, Kind]] = []
    if not control:
        wanted += [(axis, source, "linear") for axis in ("vx", "vy") for source in "zh"]
    if model.recipe.world == "v2":
        wanted += [("log mass", "z", kind) for kind in KINDS] + [("log mass", "h", "linear")]
        wanted += [("speed", "z", "linear"), ("speed", "z", "degree 2"), ("speed", "h", "linear")]
    readout, wanted = Readout(model, test), [*wanted, ("x", "z", "neighbours")]
    figures = {", ".join(asked): readout.score(*asked) for asked in wanted}
    if not control:
        figures |= _vision(model, test) if model.recipe.world == "v2" else {}
        figures["paddle_gap"] = paddle_gap(model, test)[0]
        figures["contact"] = contact_anticipation(model, test)[0]
    return figures


def measure(model: Any, episodes: int = 200) -> Figures:
    """The figures that apply to this model. A control takes only the tests that it controls."""
    test = fresh(episodes, world=model.recipe.world)
    control = model.recipe.vision_world is not None
    figures = _state(model, test, control)
    for instrument, prefix in PREFIXES.items():
        read = _causal(model, test, instrument) if model.recipe.world == "v2" else {}
        read |= {} if control else _dreams(model, test, instrument)
        figures |= {prefix + key: value for key, value in read.items()}
    return figures


def _headlines(model: Any) -> Figures:
    test = fresh()
    figures: Figures = {}
    for instrument, prefix in PREFIXES.items():
        cold = causal.cold_start(model, test, 1, instrument)
        figures |= {
            f"{prefix}cold_start_r": cold.r,
            f"{prefix}cold_start_speed_ratio": cold.ratio,
            f"{prefix}repaint_slope": causal.repaint(model, test, instrument=instrument).slope,
            f"{prefix}horizon": causal.horizon(model, test, instrument=instrument).mean,
        }
    return figures


def train_and_measure(label: str, recipe: Record, seed: int) -> Record:
    """One row of the table."""
    model = trained(recipe, seed)
    return as_record(measure(model) if label in MODELS else _headlines(model))


SWEEP = Sweep(
    "ball_seeds",
    train_and_measure,
    [job(name, RECIPES[name], seed) for seed in SEEDS for name in MODELS]
    + [job("long memory", LONG_MEMORY, seed) for seed in SEEDS]
    + [job("untuned", UNTUNED, seed) for seed in SEEDS],
    minutes=25,
)
