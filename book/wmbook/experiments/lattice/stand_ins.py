"""Which simple model predicts what a trained network does? See "Recall, mosaic or law?"."""

from __future__ import annotations

from typing import TypeVar

import numpy as np
from scipy import ndimage
from sklearn.neighbors import KNeighborsRegressor

from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.arrays import Floats
from wmlib.formats import Record
from wmlib.lattice import Filming, Model, Scene, Study, measures, run, scenarios, trained
from wmlib.lattice.models import Mosaic, Recall
from wmlib.lattice.models.diffusion import DiffusionRecipe
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.world.arrays import Frames
from wmlib.statistics import mean

State = TypeVar("State")

SMALL = Filming(size=48, frames=12)  # frames of 12 x 12 blocks
VIDEOS = (3, 12, 50, 200)
SEEDS = range(3)
# Recall reads two frames and has no turned copies of its videos, so the same goes for these.
RECIPE = DiffusionRecipe(context=2, width=48, turned=False, updates=5000)
SIGHTS = {
    "3 × 3": RECIPE.but(dilations=(1, 0, 0)),
    "7 × 7": RECIPE.but(dilations=(1, 1, 1)),
    "all": RECIPE.but(dilations=(1, 2, 3)),
    "all, and where": RECIPE.but(dilations=(1, 2, 3), places=SMALL.blocks),
}
PROMPTS = 10  # of each kind
NEIGHBOURS = 16  # training patches that a look-up averages


def next_frame(model: Model[State], scene: Scene, seeds: range) -> Floats:
    """The model's frame 2, (runs, h, w), as the mean of one sample for each seed."""
    return np.mean([run(model, scene, seed).frames[:, 2] for seed in seeds], axis=0)


def agreement(frames: Floats, others: Floats, shown: Frames) -> Floats:
    """How far two predictions agree on what a frame that both were shown does not already say.

    Parameters
    ----------
    frames, others : arrays of shape (runs, h, w)
        The two predictions.
    shown : array of shape (runs, h, w)
        The last frame that both models were given.

    Returns
    -------
    array of shape (runs,)
        The correlation of what is left of each prediction after a linear regression on `shown`.
    """
    runs = len(frames)
    basis = np.stack([np.ones(shown.shape), shown], axis=-1).reshape(runs, -1, 2)

    def residual(prediction: Floats) -> Floats:
        column = prediction.reshape(runs, -1, 1)
        return column - basis @ (np.linalg.pinv(basis) @ column)

    return measures.correlation(residual(frames), residual(others)).values


def patches(frames: Frames) -> Floats:
    """The 3 x 3 blocks round each block, in each of some frames.

    Parameters
    ----------
    frames : array of shape (runs, K, h, w)
        Consecutive frames. They wrap round at their edges.

    Returns
    -------
    array of shape (runs, h * w, 9 * K)
        One row for each block.
    """
    near = (-1, 0, 1)
    shifted = [np.roll(frames, (down, right), axis=(2, 3)) for down in near for right in near]
    planes = np.concatenate(shifted, axis=1, dtype=np.float32)
    return planes.reshape(*planes.shape[:2], -1).transpose(0, 2, 1)


def measure_recall(label: str, videos: int, recipe: Record) -> Record:
    """Train a small network, and see how well recall predicts it on seen videos and on new ones."""
    settings = SMALL.but(videos=videos, seed=recipe["seed"])
    training = scenarios.training(settings)
    network = DiffusionRecipe(**recipe).train(training)
    recall = Recall(training.truth)
    scenes = {
        "new": scenarios.held_out(settings, 60, "fresh"),
        "seen": Scene("known", training.states[:20], settings),
    }
    results = {}
    for kind, scene in scenes.items():
        made = next_frame(network, scene, range(8))
        recalled = next_frame(recall, scene, range(1))
        results[kind] = mean(agreement(made, recalled, scene.truth[:, 1]))
    return as_record(results)


def prompts() -> dict[str, Scene]:
    """Scenes of three frames: one kind that the training videos hold, and two that they do not."""
    settings = Filming(frames=3)
    blobs = scenarios.held_out(settings, PROMPTS, "fresh")
    words = [scenarios.any_word(settings, index).states for index in range(PROMPTS)]
    return {
        "blobs": blobs,
        "words": Scene("words", np.concatenate(words), settings),
        "bubbles": Scene("bubbles", ~blobs.states, settings),  # thin blobs in a dense gas
    }


def _patch_stand_ins(videos: Frames, given: Frames) -> dict[str, Floats]:
    """Frame 2 from frames 0 and 1, (runs, 2, h, w), by three models of 3 x 3 patches."""
    examples = np.concatenate(patches(videos[:, :2]))  # (examples, 18)
    outcomes = videos[:, 2].ravel().astype(float)
    asked = np.concatenate(patches(given))

    def look_up(examples: Floats, outcomes: Floats, asked: Floats) -> Floats:
        nearest = KNeighborsRegressor(NEIGHBOURS, algorithm="brute")
        return nearest.fit(examples, outcomes).predict(asked)

    # The centred look-up matches a patch's shape, whatever its mean count.
    level = examples.mean(axis=1)
    asked_level = asked.mean(axis=1)
    centred = look_up(examples - level[:, None], outcomes - level, asked - asked_level[:, None])
    weights = np.linalg.lstsq(examples.astype(float), outcomes)[0]
    predictions = {
        "patch look-up": look_up(examples, outcomes, asked),
        "centred look-up": asked_level + centred,
        "linear filter": asked @ weights,
    }
    return {name: values.reshape(given[:, 1].shape) for name, values in predictions.items()}


def measure_accounts(label: str, samples: int) -> Record:
    """Each stand-in's agreement with the shipped diffusion network, on one kind of prompt."""
    scene = prompts()[label]
    given = scene.truth[:, :2]
    videos = Study().videos
    network = trained.load()["diffusion network"]
    made = next_frame(network, scene, range(samples))
    stand_ins = {
        "recall": next_frame(Recall(videos), scene, range(1)),
        "mosaic": next_frame(Mosaic(videos), scene, range(samples)),
        "blur": ndimage.uniform_filter(given[:, 1].astype(float), (1, 3, 3), mode="wrap"),
        **_patch_stand_ins(videos, given),
        "law": next_frame(Inferred(), scene, range(1)),
        "itself": next_frame(network, scene, range(samples, 2 * samples)),
    }
    return as_record(
        {name: mean(agreement(made, theirs, given[:, 1])) for name, theirs in stand_ins.items()}
    )


RECALL = Sweep(
    "lattice_stand_ins",
    measure_recall,
    [
        {"label": label, "videos": videos, "recipe": recipe.but(seed=seed).model_dump(mode="json")}
        for label, recipe in SIGHTS.items()
        for videos in VIDEOS
        for seed in SEEDS
    ],
    minutes=15,
)
ACCOUNTS = Sweep(
    "lattice_accounts",
    measure_accounts,
    [{"label": kind, "samples": 32} for kind in ("blobs", "words", "bubbles")],
    minutes=0.5,
)
