"""A sweep that measures every figure of Part II, for three training seeds of each of its models.

The chapter "Published against ours" shows the results. A plain key names a figure that is read from
the model's latents or state, as the published ones were. The same figure read from its frames has
"pixels: " before its key. `diagnostics` imports torch, so it is imported only when a job runs.
"""

from __future__ import annotations

import numpy as np

from wmbook.experiments.ball.jobs import job, trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmbook.measures.english import english
from wmlib import ball
from wmlib.ball.measures.causal import STALLED, Speeds
from wmlib.ball.measures.instruments import Instrument
from wmlib.formats import Record
from wmlib.statistics import Estimate, bootstrap, ratio

Figures = dict[str, Estimate]

MODELS = ("rnn", "rnn-v1-encoder", "rnn-blind", "rnn-v1")
SEEDS = (0, 1, 2)
PREFIXES: dict[Instrument, str] = {"probe": "", "pixels": "pixels: "}
# `rnn` with the published training window, noise and unbroken memory, and with as many training
# frames as the published 35 epochs.
LONG_MEMORY = ball.RECIPES["rnn"].but(window=32, kept=0, posterior_noise=1.0, dynamics_steps=3076)
# That, with none of our other choices either. No schedule was published for the autoencoder, so it
# gets a long one.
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


def _speed_figures(model: ball.Model, test: ball.Episodes, instrument: Instrument) -> Figures:
    """The library's causal tests, and the variants of the cold start that were published."""
    figures = ball.causal_tests(model, len(test), instrument=instrument)
    figures["r_after_1"] = figures["cold_start_r"]
    for warm_up in (2, 4, 8):
        figures[f"r_after_{warm_up}"] = ball.cold_start(model, test, warm_up, instrument).r
    floor = ball.speed_floor(model, test, instrument)
    cold = ball.cold_start(model, test, 1, instrument)
    moving = cold.dreamed >= STALLED
    survivors = Speeds(cold.dreamed[moving], cold.true[moving], cold.mass[moving])
    band = ball.in_band(len(test))
    return figures | {
        "floor_r": floor.r,
        "floor_slope": floor.slope,
        "survivors_r": survivors.r,
        "survivors_slope": survivors.slope,
        "band_r": ball.cold_start(model, band, 1, instrument).r,
        "band_floor_r": ball.speed_floor(model, band, instrument).r,
    }


def _long_dream_figures(model: ball.Model, test: ball.Episodes, instrument: Instrument) -> Figures:
    """The horizon and the wall bounces and, where masses vary, what depends on the mass."""
    from wmbook.measures import diagnostics

    horizon = ball.horizon(model, test, instrument=instrument)
    made, chance = diagnostics.wall_bounces(model, test, instrument)
    figures = {"horizon": horizon.mean, "bounces": made, "bounces_chance": chance}
    if model.recipe.world == "v2":
        for third, (frames, diameters) in horizon.by_mass().items():
            figures[f"horizon_{third}_frames"] = frames
            figures[f"horizon_{third}_diameters"] = diameters
        pushes = english(model, test, instrument)
        figures["english_mass_r"] = pushes.mass_r
        figures["english_dream_r"] = pushes.dream_r
        band = ball.in_band(len(test))
        figures["band_horizon"] = ball.horizon(model, band, instrument=instrument).mean
    return figures


def _vision_figures(model: ball.Model, test: ball.Episodes) -> Figures:
    """How well colour survives the autoencoder, and what colour costs the position probe."""
    from wmbook.measures import diagnostics

    light, heavy = diagnostics.round_trip(model, test, np.array([0.5, 2])).T
    errors = diagnostics.position_errors(model, test, "probe")
    red_world_twin = trained(model.recipe.but(world="v1").model_dump(), model.seed)
    red_world_test = ball.fresh(len(test), world="v1")
    twin_errors = diagnostics.position_errors(red_world_twin, red_world_test, "probe")
    return {
        "light_returns": bootstrap(np.nanmedian, light),
        "heavy_returns": bootstrap(np.nanmedian, heavy),
        "floor_over_v1": bootstrap(ratio, errors, twin_errors),
    }


def _state_figures(model: ball.Model, test: ball.Episodes, is_control: bool) -> Figures:
    """What probes read from the latent z and the hidden state h, and the model's other checks."""
    from wmbook.measures import diagnostics
    from wmbook.measures.probes import KINDS, Kind

    masses_vary = model.recipe.world == "v2"
    probes: list[tuple[str, str, Kind]] = []  # quantity, source and kind
    if not is_control:
        probes += [(axis, source, "linear") for axis in ("vx", "vy") for source in ("z", "h")]
    if masses_vary:
        probes += [("log mass", "z", kind) for kind in KINDS]
        probes += [
            ("log mass", "h", "linear"),
            ("speed", "z", "linear"),
            ("speed", "z", "degree 2"),
            ("speed", "h", "linear"),
        ]
    probes.append(("x", "z", "neighbours"))
    readout = diagnostics.Readout(model, test)
    figures = {", ".join(probe): readout.score(*probe) for probe in probes}
    if is_control:
        return figures
    if masses_vary:
        figures |= _vision_figures(model, test)
    figures["paddle_gap"], _ = diagnostics.paddle_gap(model, test)
    figures["contact"], _ = diagnostics.contact_anticipation(model, test)
    return figures


def measure(model: ball.Model, episodes: int = 200) -> Figures:
    """Every figure that applies to this model. A control takes only the tests that it controls."""
    test = ball.fresh(episodes, world=model.recipe.world)
    is_control = model.recipe.vision_world is not None  # its autoencoder saw only red balls
    figures = _state_figures(model, test, is_control)
    for instrument, prefix in PREFIXES.items():
        measured: Figures = {}
        if model.recipe.world == "v2":
            measured |= _speed_figures(model, test, instrument)
        if not is_control:
            measured |= _long_dream_figures(model, test, instrument)
        figures |= {prefix + key: value for key, value in measured.items()}
    return figures


def _headline_figures(model: ball.Model) -> Figures:
    """The four figures on which the variants of the training are compared."""
    test = ball.fresh()
    figures: Figures = {}
    for instrument, prefix in PREFIXES.items():
        cold = ball.cold_start(model, test, 1, instrument)
        figures |= {
            f"{prefix}cold_start_r": cold.r,
            f"{prefix}cold_start_speed_ratio": cold.ratio,
            f"{prefix}repaint_slope": ball.repaint(model, test, instrument=instrument).slope,
            f"{prefix}horizon": ball.horizon(model, test, instrument=instrument).mean,
        }
    return figures


def train_and_measure(label: str, recipe: Record, seed: int) -> Record:
    """One row of the table: every figure for a named recipe, and four for a variant of one."""
    model = trained(recipe, seed)
    is_named = model.recipe in ball.RECIPES.values()
    return as_record(measure(model) if is_named else _headline_figures(model))


SWEEP = Sweep(
    "ball_seeds",
    train_and_measure,
    [job(name, ball.RECIPES[name], seed) for seed in SEEDS for name in MODELS]
    + [job("long memory", LONG_MEMORY, seed) for seed in SEEDS]
    + [job("untuned", UNTUNED, seed) for seed in SEEDS],
    minutes=25,
)
