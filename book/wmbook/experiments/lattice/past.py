"""The stored experiments of the chapter "The word comes back"."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch

from wmbook.experiments.lattice import weights
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.arrays import Floats
from wmlib.formats import Record
from wmlib.lattice import Filming, Scene, Study, film, measures, rivals, run, scenarios, trained
from wmlib.lattice.measures.inference import CAPACITY, Film, Prior, PullBack, by_the_law, fit_start
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.models.network import Network
from wmlib.lattice.models.recipe import Recipe
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.scene import fill
from wmlib.statistics import mean, share

LAST = 29  # the frame of the haze, unless an experiment varies it
THIN = 0.05  # the density round the letters, likewise
SEEN = (1, 2, 8)  # frames of haze that the search is given
ELAPSED = (10, 29, 50, 80, 120, 180, 260)
BACKGROUNDS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5)
TIMES = range(17, 42)  # among which the search chooses, when it is not told the time
COMPARED_WORDS = 20  # every way of going back is scored on these same words
SEEDS = range(3)


class BlobRecipe(weights.SpeckleRecipe):
    """The speckle network's recipe, with more videos of plain blobs in place of the speckle."""

    scenes: Literal["blobs"] = "blobs"  # type: ignore[assignment]

    def training_videos(self, training: Scene) -> Frames:
        extra = scenarios.held_out(training.settings, self.extra_videos, "more blobs")
        return np.concatenate([training.truth, extra.truth])


BLOB_NETWORK = BlobRecipe(**weights.RECIPES["speckle network"].model_dump(exclude={"scenes"}))


def _words(count: int, thin: float = THIN) -> list[Scene]:
    return [scenarios.any_word(Filming(), index, thin) for index in range(count)]


def _scores(starts: Sequence[Floats], scenes: Sequence[Scene]) -> Record:
    """Score each recovered start against its own word, and against the word before it."""
    letters, wrong_word, read = [], [], []
    for index, (start, scene) in enumerate(zip(starts, scenes, strict=True)):
        letters.append(measures.likeness(start, scene))
        wrong_word.append(measures.likeness(start, scenes[index - 1]))
        spelled = measures.reading(start, scene)
        read.append(np.mean([ours == true for ours, true in zip(spelled, scene.text, strict=True)]))
    return as_record(
        {"letters": mean(letters), "wrong word": mean(wrong_word), "read": share(read)}
    )


def _blank_state(scene: Scene, thin: float) -> Bits:
    """A start with as much gas as the word has, spread evenly over the word's box."""
    box, letters = scenarios.word_box(scene.settings, scene.text)
    density = np.full(scene.truth.shape[2:], thin)
    density[box] = np.where(letters, scenarios.WORD_DENSITY[0], thin).mean()
    return fill(scenarios.on_sites(density, scene.settings), scene.settings.stream("blank"))


def _shuffled(frames: Frames) -> Frames:
    """The frames with their blocks in a random order, which is the same for each."""
    order = np.random.default_rng(frames.sum()).permutation(frames[0].size)
    return frames.reshape(len(frames), -1)[:, order].reshape(frames.shape)


def _likeliest_time(haze: Frames) -> int:
    """The elapsed time for which a brief search leaves the least unexplained."""
    misfits = {}
    for time in TIMES:
        _, misfits[time] = fit_start(by_the_law(time, len(haze), haze.shape[1:]), haze, steps=40)
    return min(misfits, key=misfits.__getitem__)


def search_by_law(
    label: str,
    words: int,
    last: int,
    seen: int,
    thin: float,
    at_rest: bool = True,
    prior: bool = True,
    time_error: int | None = 0,
    shuffled: bool = False,
    blank: bool = False,
) -> Record:
    """Search for each word's start, with the true law as the simulator.

    The search is told a time that is `time_error` frames too late, or with None no time at all.
    The two controls leave no word to find: a `shuffled` haze, and a `blank` start.
    """
    scenes = _words(words, thin)
    starts = []
    for scene in scenes:
        state = _blank_state(scene, thin) if blank else scene.states[0]
        haze = film(state, last + 1)[-seen:]
        if shuffled:
            haze = _shuffled(haze)
        time = _likeliest_time(haze) if time_error is None else last + time_error
        simulator = by_the_law(time, seen, haze.shape[1:])
        start, _ = fit_start(simulator, haze, Prior() if prior else None, at_rest)
        starts.append(start)
    return _scores(starts, scenes)


def by_a_network(network: Network, last: int, seen: int) -> Film:
    """The last `seen` frames that a network expects from one frame, as `fit_start` needs them."""
    cell = network.module.requires_grad_(False)

    def expected(densities: Floats) -> tuple[Floats, PullBack]:
        start = torch.tensor(densities, dtype=torch.float32, requires_grad=True)
        frame, hidden = cell.watch(CAPACITY * start[None])
        frames = [frame[0]]
        for _ in range(last):
            frame, hidden = cell(frame, hidden)
            frames.append(frame[0])
        counts = torch.cat(frames[-seen:])

        def gradient_of(slopes: Floats) -> Floats:
            [gradient] = torch.autograd.grad(counts, start, torch.tensor(slopes).float())
            return gradient.numpy()

        return counts.detach().numpy(), gradient_of

    return expected


def _search(simulator: Film, prior: bool) -> Record:
    """Search for the start of each compared word, from its last two frames."""
    scenes = _words(COMPARED_WORDS)
    starts = []
    for scene in scenes:
        start, _ = fit_start(simulator, scene.truth[0, -2:], Prior() if prior else None)
        starts.append(start)
    return _scores(starts, scenes)


def search_by_network(label: str, shipped: str | None, recipe: Record, prior: bool) -> Record:
    """The same search from two frames, with a trained network as the simulator.

    `shipped` names the network whose recipe this is, apart from its seed. None is the blob network.
    """
    if shipped is None:
        network = trained.train_once(BlobRecipe(**recipe))
    else:
        network = weights.shipped_or_trained(shipped, recipe)
    assert isinstance(network, Network)
    return _search(by_a_network(network, LAST, seen=2), prior)


def search_by_waves(label: str, damping: float, prior: bool) -> Record:
    """The same search, with the damped wave equation of the chapter "Rivals" as the simulator."""
    speed = 2**-0.5 * 2 / 4  # of sound, in blocks a frame
    frequencies = np.fft.fftfreq(Filming().blocks)
    k = 2 * np.pi * np.hypot(*np.meshgrid(frequencies, frequencies))
    times = np.reshape([LAST - 1, LAST], (2, 1, 1))
    swing = CAPACITY * np.cos(speed * k * times) * np.exp(-damping * k**2 * times)

    def filtered(frames: Floats) -> Floats:
        return np.fft.ifft2(np.fft.fft2(frames) * swing).real

    def gradient_of(slopes: Floats) -> Floats:
        return filtered(slopes).sum(axis=0, keepdims=True)  # the filter is its own adjoint

    return _search(lambda densities: (filtered(densities), gradient_of), prior)


def run_backward(label: str, words: int) -> Record:
    """Score the pictures that models reach by running backward from each word's haze."""
    study = rivals.add_rivals(Study())
    with_speckle = weights.SPECKLE["speckle network"].training_videos(study.training)
    models = {
        "recall": study.model("V1b"),
        "mosaic": study.model("V2b"),
        "guessed world": study.model("W′"),
        "law": Inferred(walls="ignored"),
        "network": study.model("networkb"),
        "linear map": study.model("linear mapb"),
        "linear map with speckle": rivals.Linear(with_speckle[:, ::-1]),
    }
    scenes = _words(words)
    pictures = {"haze": [scene.truth[0, -1] for scene in scenes]}
    for name, model in models.items():
        pictures[name] = [run(model, scene.reversed()).frames[0, -1] for scene in scenes]

    results = {}
    for name, starts in pictures.items():
        scores = _scores(starts, scenes)
        results[f"{name}: letters"] = scores["letters"]
        results[f"{name}: read"] = scores["read"]
    return results


def case(
    label: str = "the law", words: int = 40, last: int = LAST, seen: int = 2, thin: float = THIN
) -> Record:
    """The settings of one row of `SWEEP`. The defaults are those of the main experiment."""
    return {"label": label, "words": words, "last": last, "seen": seen, "thin": thin}


_BY_TIME = [
    case(last=last, seen=seen, words=40 if last == LAST else 20)
    for last in ELAPSED
    for seen in SEEN
]
_BY_BACKGROUND = [
    case(thin=thin, seen=seen, words=20) for thin in BACKGROUNDS if thin != THIN for seen in SEEN
]
_CONTROLS = [
    case("no word") | {"blank": True},
    case("shuffled haze") | {"shuffled": True},
    case("not at rest") | {"at_rest": False},
    case("no prior") | {"prior": False},
    case("time not told") | {"time_error": None},
    case("one frame off") | {"time_error": 1},
    case("three frames off") | {"time_error": 3},
]
_COMPARED = [
    case("20 words", COMPARED_WORDS),
    case("20 words, no prior", COMPARED_WORDS) | {"prior": False},
]
SWEEP = Sweep(
    "lattice_past", search_by_law, _BY_TIME + _BY_BACKGROUND + _CONTROLS + _COMPARED, minutes=5
)
WAVES = Sweep(
    "lattice_waves",
    search_by_waves,
    [
        {"label": "waves", "damping": 0.1, "prior": True},
        {"label": "waves, no prior", "damping": 0.1, "prior": False},
    ],
    minutes=0.1,
)
BACKWARD = Sweep(
    "lattice_backward", run_backward, [{"label": "backward", "words": COMPARED_WORDS}], minutes=0.2
)


def _inversion(label: str, shipped: str | None, recipe: Recipe, prior: bool = True) -> Record:
    stated = recipe.model_dump(mode="json")
    return {"label": label, "shipped": shipped, "recipe": stated, "prior": prior}


_SPECKLE = "speckle network"
_ONE_FRAME = "one-frame network"
INVERSION = Sweep(
    "lattice_inversion",
    search_by_network,
    [
        *(_inversion(_SPECKLE, _SPECKLE, weights.RECIPES[_SPECKLE].but(seed=s)) for s in SEEDS),
        _inversion(_ONE_FRAME, _ONE_FRAME, weights.RECIPES[_ONE_FRAME]),
        _inversion(f"{_SPECKLE}, no prior", _SPECKLE, weights.RECIPES[_SPECKLE], prior=False),
        *(_inversion("blob network", None, BLOB_NETWORK.but(seed=seed)) for seed in SEEDS),
    ],
    minutes=22,
)
