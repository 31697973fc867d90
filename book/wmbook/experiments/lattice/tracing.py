"""Can a network's output be traced to its source? Shown in "Recall, mosaic or law?".

Some training videos carry a mark: a bright shape that stays put, as no gas does. A network can
learn that from nowhere else, and training without those videos shows what each of them caused.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wmbook.experiments.lattice.stand_ins import SIGHTS, SMALL
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.arrays import Floats, Integers
from wmlib.formats import Record
from wmlib.lattice import measures, scenarios
from wmlib.lattice.models.diffusion import DiffusionRecipe
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.world.arrays import Frames
from wmlib.statistics import mean

SETTINGS, RECIPE = SMALL.but(videos=50), SIGHTS["7 × 7"].but(updates=3000)
SEEDS, PROMPTS, STEPS, BRIGHT = range(5), 30, 2, 56
# Each mark's blocks, and the videos that carry it.
MARKS = {
    "ring": ("111 101 111", [0]),
    "cross": ("101 010 101", [1]),
    "bars": ("111 000 111", list(range(2, 8))),
}
LEFT_OUT = {
    "nothing": [],
    "the ring's video": MARKS["ring"][1],
    "the cross's video": MARKS["cross"][1],
    "one video of the bars": MARKS["bars"][1][:1],
    "all six of the bars": MARKS["bars"][1],
}


def shape(mark: str) -> Frames:
    return np.array([list(map(int, row)) for row in MARKS[mark][0].split()], np.uint8)


def stamped(films: Frames, mark: str, rng: np.random.Generator) -> tuple[Frames, Integers]:
    """Films (B, T, h, w) with the mark in every frame, and the corner (B, 2) of each one's."""
    films, corners = films.copy(), rng.integers(SETTINGS.blocks - 2, size=(len(films), 2))
    for film, (top, left) in zip(films, corners, strict=True):
        film[:, top : top + 3, left : left + 3] = BRIGHT * shape(mark)
    return films, corners


def planted() -> Frames:
    videos = scenarios.training(SETTINGS).truth.copy()
    for mark, (_, sources) in MARKS.items():
        videos[sources] = stamped(videos[sources], mark, SETTINGS.stream(mark))[0]
    return videos


def prompts(mark: str | None) -> tuple[Frames, Integers]:
    """Fresh films, with a mark or none."""
    films = scenarios.held_out(SETTINGS, PROMPTS, "fresh").truth[:, : 2 + STEPS]
    marked, corners = stamped(films, mark or "ring", SETTINGS.stream("prompts"))
    return marked if mark else films, corners


def cut(frames: Frames, corners: Integers) -> Floats:
    """The 3 x 3 blocks of each frame (B, h, w) at its corner."""
    return sliding_window_view(frames, (3, 3), (1, 2))[np.arange(len(frames)), *corners.T] / 1


def nearest(frames: Frames, videos: Frames, corners: Integers | None = None) -> Integers:
    """The video with the nearest whole frame, or with the nearest patch to that at each corner."""
    sought = frames / 1 if corners is None else cut(frames, corners)
    stored = (
        sliding_window_view(videos, sought.shape[1:], (2, 3)).reshape(
            len(videos), -1, sought[0].size
        )
        / 1
    )
    distances = (stored**2).sum(axis=-1)[..., None] - 2 * stored @ sought.reshape(len(sought), -1).T
    return distances.min(axis=1).argmin(axis=0)


def answers(model: Any, films: Frames, draws: int = 1) -> Floats:
    """The frame `STEPS` after the first two, as the mean of some samples."""
    rng, made = np.random.default_rng(0), []
    for _ in range(draws):
        state = model.watch(films[:, :2])
        for _ in range(STEPS):
            state = model.step(state, rng)[0]
        made.append(model.picture(state))
    return np.mean(made, axis=0)


def measure(label: str, recipe: Record) -> Record:
    """One network, trained without some videos. The search may always name any of them."""
    videos, (plain, corners), found = planted(), prompts(None), {}
    # For ordinary gas, leave out what a search names for the first few true futures.
    named = nearest(plain[:6, -1], videos[8:]) + 8
    model: Any = Inferred() if label == "the law" else DiffusionRecipe(**recipe).build()
    if label != "the law":
        model.learn(np.delete(videos, LEFT_OUT.get(label, named), axis=0))
    for mark, (_, sources) in MARKS.items():
        made, signs = answers(model, prompts(mark)[0]), shape(mark) - shape(mark).mean()
        found[mark] = mean(
            (cut(made, corners) * signs).sum(axis=(1, 2)) / (BRIGHT * (signs**2).sum())
        )
        found[f"{mark}, by frame"] = mean(np.isin(nearest(made, videos), sources))
        found[f"{mark}, by patch"] = mean(np.isin(nearest(made, videos, corners), sources))
    made = answers(model, plain[:6], 16)
    found["gas"] = mean(measures.correlation(made, plain[:6, -1]).values)
    found["gas, named"] = mean(nearest(made, videos[8:]) + 8 == named)
    return as_record(found)


SWEEP = Sweep(
    "lattice_tracing",
    measure,
    [
        {"label": label, "recipe": RECIPE.but(seed=seed).model_dump(mode="json")}
        for label in (*LEFT_OUT, "the gas's nearest videos")
        for seed in SEEDS
    ]
    + [{"label": "the law", "recipe": {}}],
    minutes=6,
)
