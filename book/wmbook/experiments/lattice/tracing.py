"""Can a network's output be traced to a training video? See "Recall, mosaic or law?".

Three training videos each carry a mark: a bright shape that stays put, as no gas does. A search
names one video as the source of each output. Networks that were trained on random halves of the
videos then show whether that video mattered.
"""

from __future__ import annotations

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from wmbook.experiments.lattice.stand_ins import SMALL, patches
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.arrays import Booleans, Floats, Integers
from wmlib.formats import Record
from wmlib.lattice import scenarios
from wmlib.lattice.models.diffusion import Diffusion, DiffusionRecipe
from wmlib.lattice.world.arrays import Frames
from wmlib.statistics import Estimate, bootstrap, share

SETTINGS = SMALL.but(videos=50)
RECIPE = DiffusionRecipe(context=2, dilations=(1, 1, 1), turned=False, updates=1000)
SEEDS = range(3)  # of the networks whose outputs are traced
HALVES = 16
PROMPTS = 30  # of each kind
BRIGHT = 56  # particles in a block of a mark
MARKS = {  # the first is planted in video 0, the second in video 1, and so on
    "ring": [[1, 1, 1], [1, 0, 1], [1, 1, 1]],
    "cross": [[1, 0, 1], [0, 1, 0], [1, 0, 1]],
    "bars": [[1, 1, 1], [0, 0, 0], [1, 1, 1]],
}
RIDGE = 10  # in the search by gradients, as a multiple of their mean squared length


def _stamped(films: Frames, mark: str, rng: np.random.Generator) -> Frames:
    """Films (B, T, h, w) with the mark in every frame, at a random place in each film."""
    films = films.copy()
    corners = rng.integers(SETTINGS.blocks - 2, size=(len(films), 2))
    for film, (top, left) in zip(films, corners, strict=True):
        film[:, top : top + 3, left : left + 3] = BRIGHT * np.array(MARKS[mark])
    return films


def planted() -> Frames:
    """The training videos, with the marks planted in the first three.

    Returns
    -------
    array of shape (videos, frames, h, w)
        The counts in each block.
    """
    videos = scenarios.training(SETTINGS).truth.copy()
    for source, mark in enumerate(MARKS):
        videos[[source]] = _stamped(videos[[source]], mark, SETTINGS.stream(mark))
    return videos


def prompts() -> dict[str, Frames]:
    """The first two frames of fresh videos, with each mark and with none.

    Returns
    -------
    dict
        For each mark's name, and for "gas", frames of shape (prompts, 2, h, w).
    """
    plain = scenarios.held_out(SETTINGS, PROMPTS, "fresh").truth[:, :2]
    marked = {mark: _stamped(plain, mark, SETTINGS.stream("prompts")) for mark in MARKS}
    return marked | {"gas": plain}


def by_frame(outputs: Frames, videos: Frames) -> Integers:
    """For each output (B, h, w), the video that holds the nearest whole frame."""
    differences = outputs[:, None, None].astype(np.float32) - videos[:, 2:]
    return (differences**2).sum(axis=(3, 4)).min(axis=2).argmin(axis=1)


def by_patch(outputs: Frames, videos: Frames) -> Integers:
    """For each output, the video whose patches would be the hardest to replace.

    Each 3 x 3 patch of an output votes for the video that holds its nearest match. The vote's
    weight is how much worse the nearest match in any other video is.

    Parameters
    ----------
    outputs : array of shape (B, h, w)
        The frames to trace.
    videos : array of shape (videos, frames, h, w)
        The training videos. Frames from 2 on, which a network learns to predict, are searched.

    Returns
    -------
    array of shape (B,)
        The number of the video with the most votes.
    """
    stored = patches(videos[:, 2:].reshape(-1, 1, *videos.shape[2:])).reshape(-1, 9)
    lengths = (stored**2).sum(axis=1)
    named = []
    for sought in patches(outputs[:, None]):
        # Squared distances, less each sought patch's own length, which cancels in its vote.
        distances = sought @ (-2 * stored.T)
        distances += lengths
        nearest = distances.reshape(len(sought), len(videos), -1).min(axis=2)
        best, second = np.sort(nearest, axis=1)[:, :2].T
        named.append(np.bincount(nearest.argmin(axis=1), weights=second - best).argmax())
    return np.array(named)


def _errors(network: Diffusion, clips: Frames) -> torch.Tensor:
    """The mean squared error of the network's mean for the last frame of each clip (B, 3, h, w)."""
    last = torch.tensor(clips[:, 2:]).float()
    summary = network.module.summary(network.watch(clips[:, :2]))
    guess = network.module(summary, torch.zeros_like(last), torch.zeros(1, 1, 1, 1))
    return ((guess - last) ** 2).mean(dim=(1, 2, 3))


def _gradients(network: Diffusion, clips: Frames) -> Floats:
    """The gradient of each clip's error with respect to the weights, (B, weights)."""
    weights = list(network.module.parameters())
    rows = []
    for clip in clips:
        gradient = torch.autograd.grad(_errors(network, clip[None]), weights)
        rows.append(torch.cat([part.flatten() for part in gradient]).numpy())
    return np.stack(rows)


def by_gradient(network: Diffusion, clips: Frames, videos: Frames) -> Integers:
    """For each clip (B, 3, h, w), the video whose gradients do most to explain the clip's own.

    A clip's gradient is fitted by ridge regression to those of all training clips, and a video
    scores the sum of its clips' squared coefficients.
    """
    windows = np.moveaxis(sliding_window_view(videos, 3, axis=1), -1, 2)
    training = _gradients(network, windows.reshape(-1, *clips.shape[1:]))
    gram = training @ training.T
    ridge = RIDGE * gram.diagonal().mean() * np.eye(len(gram))
    coefficients = np.linalg.solve(gram + ridge, training @ _gradients(network, clips).T)
    return (coefficients**2).reshape(len(videos), -1, len(clips)).sum(axis=1).argmax(axis=0)


def _trained(recipe: DiffusionRecipe, videos: Frames, seed: int) -> Diffusion:
    network = recipe.but(seed=seed).build()
    network.learn(videos)
    return network


def _relative_errors(networks: list[Diffusion], clips: Frames) -> Floats:
    """Each network's error on each clip, over that clip's mean error: (networks, clips)."""
    with torch.no_grad():
        errors = np.stack([_errors(network, clips).numpy() for network in networks])
    return errors / errors.mean(axis=0)


def _by_retraining(errors: Floats, kept: Booleans) -> Integers:
    """For each output, the video whose presence in a half goes most with a low error."""
    presence = (kept - kept.mean(axis=0)) / kept.std(axis=0)  # (halves, videos)
    return (errors.T @ presence).argmin(axis=1)


def _harm(errors: Floats, had_it: Booleans) -> Estimate:
    """The error without the named video, over the error with it. Both are (halves, outputs)."""
    return bootstrap(lambda error, had: error[~had].mean() / error[had].mean(), errors, had_it)


def measure(label: str, recipe: Record) -> Record:
    """Trace the outputs of networks that saw every video, and test each answer by retraining."""
    settings = DiffusionRecipe(**recipe)
    videos = planted()
    traced = [_trained(settings, videos, seed) for seed in SEEDS]

    # Each half trains two networks. One serves the search by retraining, and one judges them all.
    kept = np.zeros((HALVES, len(videos)), bool)
    searching, judging = [], []
    for half in range(HALVES):
        order = SETTINGS.stream("half", half).permutation(len(videos))
        kept[half, order[: len(videos) // 2]] = True
        searching.append(_trained(settings, videos[kept[half]], seed=100 + 2 * half))
        judging.append(_trained(settings, videos[kept[half]], seed=101 + 2 * half))

    results = {}
    for kind, given in prompts().items():
        made, gradient_names = [], []
        for seed, network in zip(SEEDS, traced, strict=True):
            state, _ = network.step(network.watch(given), np.random.default_rng(seed))
            made.append(np.concatenate([given, network.picture(state)[:, None]], axis=1))
            gradient_names.append(by_gradient(network, made[-1], videos))
        clips = np.concatenate(made)
        searches = {
            "chance": SETTINGS.stream("chance").integers(len(videos), size=len(clips)),
            "frame": by_frame(clips[:, -1], videos),
            "patch": by_patch(clips[:, -1], videos),
            "gradient": np.concatenate(gradient_names),
            "retraining": _by_retraining(_relative_errors(searching, clips), kept),
        }
        errors = _relative_errors(judging, clips)
        for search, named in searches.items():
            results[f"{kind}, by {search}: harm"] = _harm(errors, kept[:, named])
            if kind in MARKS:
                found = named.reshape(len(SEEDS), -1) == list(MARKS).index(kind)
                results[f"{kind}, by {search}: found"] = share(found.mean(axis=0))
    return as_record(results)


SWEEP = Sweep(
    "lattice_tracing",
    measure,
    [{"label": "tracing", "recipe": RECIPE.model_dump(mode="json")}],
    minutes=6,
)
