"""Which start would have led to these frames? See the chapter "The word comes back"."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
from numpy import fft
from numpy.typing import ArrayLike
from pydantic import Field

from wmlib.arrays import Floats
from wmlib.errors import InputError
from wmlib.lattice.world import expected
from wmlib.lattice.world.arrays import Frames, as_counts
from wmlib.lattice.world.camera import STEPS_PER_FRAME
from wmlib.parameters import Whole, validated
from wmlib.threads import in_parallel

BLOCK, CAPACITY = 4, 64
MOST_BLOCKS = 2**21  # frames x blocks: the fit keeps every micro-step, which then takes 1 GB
MOST_SEEN = 64
# Densities (C, h, w) at frame 0, for all four directions at once or for each -> the last K frames
# that they lead to, and a function that takes a loss's slopes on those back to the densities.
Film = Callable[[Floats], tuple[Floats, Callable[[Floats], Floats]]]


@cache
def _modes(rows: int, columns: int) -> Floats:
    """Each Fourier mode's cycles a block, down and across: (2, h, w / 2 + 1)."""
    return np.stack(np.meshgrid(fft.fftfreq(rows), fft.rfftfreq(columns), indexing="ij"))


@dataclass(frozen=True)
class Prior:
    """A block is dense, or at one thin density, which is fitted. Tuned on validation words."""

    dense: float = 0.8
    emptier: float = 2.0  # against a high thin density
    decided: float = 2.7  # against blocks that are half dense, for one frame
    touching: float = 0.6  # for dense blocks side by side
    nearby: float = 3.2  # for dense blocks where others are within `reach` blocks
    reach: float = 2.5
    crowded: float = 0.62  # the share of dense blocks nearby at which that pull changes sign

    def slope(self, logits: Floats, dense: Floats, evidence: float) -> Floats:
        """The gradient of its penalty on how `dense` each block is, from 0 to 1."""
        down, across = 2 * np.pi * _modes(*dense.shape[1:])
        filters = (
            2 * (np.cos(down) + np.cos(across)),
            np.exp(-(down**2 + across**2) * self.reach**2 / 2),
        )
        beside, around = fft.irfft2(fft.rfft2(dense) * np.stack(filters)[:, None], dense.shape[1:])
        clustered = self.touching * beside + self.nearby * np.log(
            (around.clip(0) + 0.01) / self.crowded
        )
        return logits + self.decided * evidence * (1 - 2 * dense) - clustered  # logits: the entropy


def by_the_law(last: int, seen: int, shape: tuple[int, ...]) -> Film:
    """The film that the true law expects."""
    history = np.empty((STEPS_PER_FRAME * last + 1, 4, shape[0] * BLOCK, shape[1] * BLOCK), "f4")

    def film(densities: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        history[0] = 0
        for values, planes in zip(densities, np.split(history[0], len(densities)), strict=True):
            expected.spread(values.astype("f4"), planes, BLOCK)
        expected.run_forward(history)

        def pull_back(slopes: Floats) -> Floats:
            gradient = expected.run_back(history, slopes.astype("f4"), BLOCK)
            return np.stack([expected.summed(x, BLOCK) for x in np.split(gradient, len(densities))])

        return np.stack(
            [expected.summed(x, BLOCK) for x in history[::STEPS_PER_FRAME][-seen:]]
        ), pull_back

    return film


def by_a_network(cell: Any, last: int, seen: int) -> Film:
    """The film that a network expects from one frame. Its gradient comes from torch."""
    import torch

    def film(densities: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        start = torch.tensor(densities, dtype=torch.float32, requires_grad=True)
        states = [cell.watch(CAPACITY * start[None])]
        for _ in range(last):
            states.append(cell(*states[-1]))
        counts = torch.cat([frame[0] for frame, _ in states[-seen:]])

        def pull_back(slopes: Floats) -> Floats:
            return torch.autograd.grad(counts, start, torch.tensor(slopes).float())[0].numpy()

        return counts.detach().numpy(), pull_back

    return film


def _whitening(seen: int, rows: int, columns: int) -> Floats:
    """The grain's inverse covariance between frames, for each Fourier mode: (h, w / 2 + 1, K, K).

    A particle flies half a block a frame, and a collision makes it forget.
    """
    lag = np.abs(np.subtract.outer(range(seen), range(seen)))
    shifts = np.multiply.outer(
        np.moveaxis(_modes(rows, columns), 0, -1), [lag // 2, (lag + 1) // 2]
    )
    return np.linalg.inv(
        np.cos(2 * np.pi * shifts).mean(axis=(2, 3)) * 0.9**lag + 0.02 * np.eye(seen)
    )


def fit_start(
    film: Film,
    frames: Frames,
    prior: Prior | None = Prior(),
    at_rest: bool = True,
    steps: int = 150,
) -> tuple[Floats, float]:
    """The expected counts (h, w) at frame 0, and the mean squared misfit in units of the grain."""
    whitening, mean = _whitening(*frames.shape), frames.mean() / CAPACITY
    thin, dense = (min(0.04, mean), max(prior.dense, mean + 0.01)) if prior else (0.0, 1.0)
    guess = np.clip((mean - thin) / (dense - thin), 0.01, 0.99)
    logits = np.full((1 if at_rest else 4, *frames.shape[1:]), np.log(guess / (1 - guess)))
    first: Any = 0
    second: Any = 0
    for step in range(1, steps + 1):
        share = 1 / (1 + np.exp(-logits))
        counts, pull_back = film(thin + (dense - thin) * share)
        grain = np.sqrt((counts * (1 - counts / CAPACITY)).clip(0.3))
        errors = (counts - frames) / grain
        weighed = fft.irfft2(
            np.einsum("yxij,jyx->iyx", whitening, fft.rfft2(errors)), errors.shape[1:]
        )
        slope = (dense - thin) * pull_back(weighed / grain)
        if prior:
            evidence = min(len(frames), 8) ** 0.4 * (0.8 + 0.4 * step / steps)  # commit gradually
            thin -= (
                0.003 * (1 - step / steps) * np.sign(((slope + prior.emptier) * (1 - share)).sum())
            )
            thin, slope = max(thin, 0), slope + prior.slope(logits, share, evidence) / len(logits)
        slope *= share * (1 - share)
        first, second = 0.9 * first + 0.1 * slope, 0.99 * second + 0.01 * slope**2  # Adam
        logits -= 0.55 * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
    densities = thin + (dense - thin) / (1 + np.exp(-logits))
    return CAPACITY * densities.mean(axis=0), float((errors * weighed).mean())


@validated
def infer_start(frames: ArrayLike, last: Annotated[Whole, Field(ge=0)] = 29) -> Floats:
    """The expected counts at frame 0, (..., h, w), from consecutive frames (..., K, h, w).

    The final frame is frame `last` of its film. The gas is taken to have started at rest, with no
    walls, and to have been filmed in blocks of 4 x 4 sites.
    """
    counts = as_counts("frames", frames, BLOCK)
    if counts.ndim < 3 or not 1 <= counts.shape[-3] <= min(last + 1, MOST_SEEN):
        raise InputError(
            f"frames must be (..., K, rows, columns), with K from 1 to {min(last + 1, MOST_SEEN)}"
            f" when last is {last} (got {counts.shape}). For one frame, use frame[None]."
        )
    *batch, seen, rows, columns = counts.shape
    if (blocks := (last + 1) * rows * columns) > MOST_BLOCKS:
        raise InputError(
            f"(last + 1) x rows x columns is {blocks:,}; the limit is {MOST_BLOCKS:,}."
        )
    clips = counts.reshape(-1, seen, rows, columns)
    starts = np.empty((len(clips), rows, columns))

    def fit(part: slice) -> None:
        film = by_the_law(last, seen, (rows, columns))
        starts[part] = [fit_start(film, clip)[0] for clip in clips[part]]

    in_parallel(fit, len(clips), len(clips) * 2**21)
    return starts.reshape(*batch, rows, columns)


def expected_film(start: Floats, last: int) -> Floats:
    """Frames 0 to `last`, as the law expects them from counts (h, w) at rest."""
    return by_the_law(last, last + 1, start.shape)(start[None] / CAPACITY)[0]
