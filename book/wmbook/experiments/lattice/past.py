"""How much of the past is in a film? Shown in the chapter "The word comes back"."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wmbook.experiments.lattice.weights import RECIPES, shipped_or_trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.formats import Record
from wmlib.lattice import measures, scenarios
from wmlib.lattice.measures.inference import by_a_network, by_the_law, fit_start
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.camera import film
from wmlib.lattice.world.scene import fill
from wmlib.lattice.world.settings import Filming
from wmlib.statistics import mean

SEEN = (1, 2, 8)
ELAPSED = (10, 29, 50, 80, 120, 180, 260)
THIN = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5)
TIMES = range(17, 42)  # among which the fit chooses, when it is not told


def _fit(frames: Frames, last: int, **options: Any) -> Frames:
    return fit_start(by_the_law(last, len(frames), frames.shape[1:]), frames, **options)[0]


def _untimed(frames: Frames, last: int) -> Frames:
    """Take the elapsed time whose brief fit leaves the least unexplained."""
    films = {t: by_the_law(t, len(frames), frames.shape[1:]) for t in TIMES}
    return _fit(frames, min(films, key=lambda t: fit_start(films[t], frames, steps=40)[1]))


def _shuffled(frames: Frames, last: int) -> Frames:
    order = np.random.default_rng(frames.sum()).permutation(frames[0].size)
    return _fit(frames.reshape(len(frames), -1)[:, order].reshape(frames.shape), last)


FITS: dict[str, Callable[[Frames, int], Frames]] = {
    "the law": _fit,
    "no word": _fit,
    "shuffled haze": _shuffled,
    "not at rest": lambda frames, last: _fit(frames, last, at_rest=False),
    "no prior": lambda frames, last: _fit(frames, last, prior=None),
    "time not told": _untimed,
    "one frame off": lambda frames, last: _fit(frames, last + 1),
    "three frames off": lambda frames, last: _fit(frames, last + 3),
}


def recover(
    fit: Callable[[Frames, int], Frames],
    words: int,
    last: int,
    seen: int,
    thin: float,
    blank: bool = False,
) -> Record:
    """Each word has its own letters and seed. A `blank` start spreads its gas evenly in the box."""
    scenes = [scenarios.any_word(Filming(), index, thin) for index in range(words)]
    scores: list[Any] = []
    for scene, other in zip(scenes, np.roll(np.array(scenes), 1), strict=True):
        state = scene.states[0]
        if blank:
            box, letters = scenarios.word_box(scene.settings, scene.text)
            density = np.full(scene.truth.shape[2:], thin)
            density[box] = np.where(letters, scenarios.WORD_DENSITY[0], thin).mean()
            state = fill(
                scenarios.on_sites(density, scene.settings), scene.settings.stream("blank")
            )
        start = fit(film(state, last + 1)[-seen:], last)
        read = np.mean(
            [a == b for a, b in zip(measures.reading(start, scene), scene.text, strict=True)]
        )
        scores.append([measures.likeness(start, scene), measures.likeness(start, other), read])
    return as_record(
        dict(zip(("letters", "wrong word", "read"), map(mean, np.transpose(scores)), strict=True))
    )


def by_law(label: str, **case: Any) -> Record:
    return recover(FITS[label], blank=label == "no word", **case)


def by_network(label: str, recipe: Record, **case: Any) -> Record:
    """Invert a network: the shipped one, or another seed of its recipe."""
    cell = shipped_or_trained(label, recipe).module.requires_grad_(False)
    return recover(lambda x, last: fit_start(by_a_network(cell, last, len(x)), x)[0], **case)


def case(
    label: str = "the law", words: int = 40, last: int = 29, seen: int = 2, thin: float = 0.05
) -> Record:
    return {"label": label, "words": words, "last": last, "seen": seen, "thin": thin}


SWEEP = Sweep(
    "lattice_past",
    by_law,
    [case(last=t, seen=k, words=40 if t == 29 else 20) for t in ELAPSED for k in SEEN]
    + [case(thin=x, seen=k, words=20) for x in THIN if x != 0.05 for k in SEEN]
    + [case(label) for label in FITS if label != "the law"],
    minutes=5,
)
INVERSION = Sweep(
    "lattice_inversion",
    by_network,
    [
        case(name, words=20) | {"recipe": RECIPES[name].but(seed=seed).model_dump(mode="json")}
        for name, seeds in {"speckle network": 3, "one-frame network": 1}.items()
        for seed in range(seeds)
    ],
    minutes=6,
)
