"""The stored experiments of the chapter "Walls and momentum"."""

from __future__ import annotations

from typing import TypeVar

import numpy as np
from scipy import fft

from wmbook.experiments.lattice.weights import shipped_or_trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.arrays import Floats, Integers
from wmlib.formats import Record
from wmlib.lattice import Filming, Model, Scene, Study, measures, run, scenarios, trained
from wmlib.lattice.models.inferred import Chances, Inferred
from wmlib.lattice.world.arrays import Frames
from wmlib.statistics import mean

State = TypeVar("State")

RUNS = 200
SLITS = 40
FIRST = 10  # a moving gas is shown at this frame and the next
AHEAD = 9  # and is scored this many frames after the second of those


def flow_ratio(frames: Frames, scene: Scene) -> float:
    """The gas that has left the dense room of a slit scene by the end, over the true amount.

    Parameters
    ----------
    frames : array of shape (frames, h, w)
        A model's film of the scene.
    scene : Scene
        One run with walls, such as `scenarios.any_slit` gives.

    Returns
    -------
    float
        1 if the model lets as much gas out as the true world does.
    """
    assert scene.walls is not None
    block = scene.settings.block
    walls = scene.walls[::block, ::block]
    return float(measures.escaped(frames, walls)[-1] / measures.escaped(scene.truth[0], walls)[-1])


def measure(label: str, recipe: Record | None) -> Record:
    """Score a network, or with no recipe the law with inference, on scenes that are new to it."""
    model = shipped_or_trained(label, recipe) if recipe else Inferred()
    settings = Filming()
    fresh = scenarios.held_out(settings, RUNS, "fresh")
    moving = fresh.from_frame(FIRST)
    slits = [scenarios.any_slit(settings, index) for index in range(SLITS)]
    flows = [flow_ratio(run(model, slit).frames[0], slit) for slit in slits]
    return as_record(
        {
            "held_out": mean(measures.accuracy(run(model, fresh), -1).values),
            "moving": mean(measures.accuracy(run(model, moving), 1 + AHEAD).values),
            "flow": mean(flows),
            "flow_range": [round(min(flows), 4), round(max(flows), 4)],
        }
    )


def _ahead(model: Model[State], state: State) -> Floats:
    """The model's frames (runs, h, w), `AHEAD` frames after `state`."""
    rng = np.random.default_rng(0)
    for _ in range(AHEAD):
        state, _ = model.step(state, rng)
    return model.picture(state).astype(float)


def _with_the_laws_forecast(pairs: Frames) -> Floats:
    """Pairs of frames (clips, 2, h, w), with the forecast of the law with inference as a third."""
    law = Inferred()
    forecasts = [_ahead(law, law.watch(pair[None])) for pair in pairs]
    return np.concatenate([pairs, np.stack(forecasts)], axis=1)


def _linear_map(inputs: Floats, targets: Frames, asked: Floats) -> Floats:
    """Fit each Fourier mode of `targets` to that mode of `inputs`, and apply the fit to `asked`.

    `inputs` and `asked` are (clips, K, h, w), and `targets` is (clips, h, w).
    """
    modes = fft.rfft2(inputs.astype(float))
    wanted = fft.rfft2(targets.astype(float))
    gram = np.einsum("ciyx,cjyx->yxij", modes.conj(), modes).real
    overlap = np.einsum("ciyx,cyx->yxi", modes.conj(), wanted).real
    weights = np.einsum("yxij,yxj->yxi", np.linalg.pinv(gram, rtol=1e-10), overlap)
    made = np.einsum("ciyx,yxi->cyx", fft.rfft2(asked.astype(float)), weights)
    return fft.irfft2(made, asked.shape[2:])


def _oracle(scene: Scene) -> Floats:
    """The law's forecast from each block's true count of particles in each direction."""
    block = scene.settings.block
    blocks = scene.settings.blocks
    bits = scene.states_at(1).reshape(-1, 4, blocks, block, blocks, block)
    chances = bits.mean(axis=(3, 5), dtype=np.float32).repeat(block, axis=2).repeat(block, axis=3)
    no_walls: list[Integers] = [np.zeros((0, 2), np.int64)] * len(chances)
    return _ahead(Inferred(), Chances(list(chances), no_walls, block))


def measure_baselines(label: str, runs: int) -> Record:
    """Score other forecasts of a moving gas, and the shipped varied network's lead over each."""
    moving = scenarios.held_out(Filming(), runs, "fresh").from_frame(FIRST)
    shown = moving.truth[:, :2]
    videos = Study().videos
    starts = range(2, videos.shape[1] - 1 - AHEAD, 2)  # the gas is moving in all of these clips
    pairs = np.concatenate([videos[:, start : start + 2] for start in starts])
    targets = np.concatenate([videos[:, start + 1 + AHEAD] for start in starts])
    shown_and_forecast = _with_the_laws_forecast(shown)

    forecasts = {
        "linear map, from rest": _linear_map(videos[:, :2], videos[:, 1 + AHEAD], shown),
        "linear map": _linear_map(pairs, targets, shown),
        "inferred law": shown_and_forecast[:, 2],
        "calibrated law": _linear_map(_with_the_laws_forecast(pairs), targets, shown_and_forecast),
        "oracle": _oracle(moving),
    }
    network = measures.accuracy(run(trained.load()["varied network"], moving), 1 + AHEAD).values
    results = {}
    for name, forecast in forecasts.items():
        scores = measures.correlation(forecast, moving.truth[:, 1 + AHEAD]).values
        results[name] = mean(scores)
        results[f"lead over {name}"] = mean(network - scores)
    return as_record(results)


def _config(name: str, seed: int) -> Record:
    return {"label": name, "recipe": trained.RECIPES[name].but(seed=seed).model_dump(mode="json")}


SWEEP = Sweep(
    "lattice_moving",
    measure,
    [
        *(_config("varied network", seed) for seed in range(3)),
        _config("network", seed=0),
        {"label": "the law", "recipe": None},
    ],
    minutes=5,
)
BASELINES = Sweep(
    "lattice_baselines", measure_baselines, [{"label": "moving", "runs": RUNS}], minutes=0.3
)
