"""Which start of the gas would have led to these frames? See the chapter "The word comes back".

A frame holds the *count* of particles in each *block* of 4 x 4 lattice sites, from 0 to 64, and a
*density* is a count over 64. We guess each block's density at frame 0, compute the video, or
*film*, that the gas's law expects from there, and improve the guess by gradient descent until it
matches the frames seen. A gas is *at rest* if all four directions of travel are equally likely. In
shapes, K counts the frames seen, each of h x w blocks.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import fft

from wmlib.arrays import Floats
from wmlib.errors import InputError, expect
from wmlib.lattice.models.law import Law
from wmlib.lattice.world.arrays import Frames, as_counts
from wmlib.lattice.world.expected import ExpectedFilm, spread, summed
from wmlib.parameters import Whole, validated
from wmlib.threads import WORTH_A_THREAD, in_parallel

BLOCK = 4
CAPACITY = 64  # particles in a full block
MOST_BLOCKS = 2**21  # frames x blocks, which bounds the time and the memory
MOST_SEEN = 64  # frames

# A film takes densities (C, h, w) at frame 0: C is 1 for a gas at rest, or 4 for each direction.
# It returns the last K frames that they lead to, and a function that takes a loss's gradient with
# respect to those frames back to the densities.
PullBack = Callable[[Floats], Floats]
Film = Callable[[Floats], tuple[Floats, PullBack]]


def _frequencies(rows: int, columns: int) -> Floats:
    """Each Fourier mode's radians per block, down and across: (2, h, w / 2 + 1)."""
    cycles = np.meshgrid(fft.fftfreq(rows), fft.rfftfreq(columns), indexing="ij")
    return 2 * np.pi * np.stack(cycles)


@lru_cache(maxsize=4)
def _filters(rows: int, columns: int, reach: float) -> Floats:
    """In Fourier space, the sum of a block's four neighbours, and a Gaussian blur."""
    down, across = _frequencies(rows, columns)
    neighbours = 2 * (np.cos(down) + np.cos(across))
    blur = np.exp(-(down**2 + across**2) * reach**2 / 2)
    return np.stack([neighbours, blur])[:, None]


@dataclass(frozen=True)
class Prior:
    """What a start is taken to look like: each block is dense, or at one fitted thin density.

    The values were tuned on validation scenes, in which dense gas spells a word.
    """

    dense: float = 0.8  # the density of a dense block
    emptier: float = 2.0  # weight against a high thin density
    decided: float = 2.7  # weight against blocks that are half dense, for one frame
    touching: float = 0.6  # weight for dense blocks side by side
    nearby: float = 3.2  # weight for dense blocks where others are within `reach` blocks
    reach: float = 2.5
    crowded: float = 0.62  # the share of dense blocks nearby at which that pull changes sign

    def gradient(self, logits: Floats, share: Floats, evidence: float) -> Floats:
        """The gradient of the penalty, with respect to each block's `share` of dense gas."""
        shape = share.shape[1:]
        beside, around = fft.irfft2(fft.rfft2(share) * _filters(*shape, self.reach), shape)
        crowding = np.log((around.clip(0) + 0.01) / self.crowded)
        clustering = self.touching * beside + self.nearby * crowding
        indecision = self.decided * evidence * (1 - 2 * share)
        return logits + indecision - clustering  # the logits are the gradient of minus the entropy


def by_the_law(last: int, seen: int, shape: tuple[int, ...], law: Law | None = None) -> Film:
    """The film that the law expects, as a function of its start.

    Parameters
    ----------
    last : int
        The number of the film's last frame.
    seen : int
        How many frames to return, ending with that one.
    shape : (int, int)
        A frame's rows and columns.
    law : Law, optional
        A collision table to use in place of the true one.

    Returns
    -------
    function
        It takes densities (1, h, w) at frame 0, or (4, h, w) if the directions differ. It returns
        the expected counts (seen, h, w), and a function that turns a loss's gradient with respect
        to those counts into its gradient with respect to the densities.
    """
    expected = ExpectedFilm(last, seen, shape)
    table = None if law is None else law.chances

    def film(densities: Floats) -> tuple[Floats, PullBack]:
        def pull_back(slopes: Floats) -> Floats:
            gradient, _ = expected.backward(slopes)
            return np.stack([summed(part, BLOCK) for part in np.split(gradient, len(densities))])

        return expected.forward(spread(densities, BLOCK), table), pull_back

    return film


def _whitening(seen: int, rows: int, columns: int) -> Floats:
    """The noise's inverse covariance between frames, for each Fourier mode: (K, K, h, w / 2 + 1).

    A particle flies half a block in a frame, so the noise moves with it, until it collides.
    """
    lag = np.abs(np.subtract.outer(range(seen), range(seen)))
    blocks_flown = [lag // 2, (lag + 1) // 2]
    phases = np.multiply.outer(np.moveaxis(_frequencies(rows, columns), 0, -1), blocks_flown)
    # About 0.9 of the noise survives a frame. The 0.02 keeps the inverse stable.
    covariance = np.cos(phases).mean(axis=(2, 3)) * 0.9**lag + 0.02 * np.eye(seen)
    return np.linalg.inv(covariance).transpose(2, 3, 0, 1).copy()


def fit_start(
    film: Film,
    frames: Frames,
    prior: Prior | None = Prior(),
    at_rest: bool = True,
    steps: int = 150,
) -> tuple[Floats, float]:
    """Fit a film's start to its last frames, with Adam.

    Parameters
    ----------
    film : function
        The simulator, as `by_the_law` returns it.
    frames : array
        The counts that were seen, (K, h, w).
    prior : Prior or None
        What a start is taken to look like, or None for no prior.
    at_rest : bool
        Whether the four directions are taken to start with the same density.
    steps : int
        How many updates to make.

    Returns
    -------
    start : array
        The expected counts (h, w) at frame 0.
    misfit : float
        The mean squared error that is left, in units of the noise.
    """
    shape = frames.shape[1:]
    whitening = _whitening(*frames.shape)
    mean = frames.mean() / CAPACITY
    # Each block's density lies between `thin` and `dense`, at a share given by its logit.
    thin = min(0.04, mean) if prior else 0.0
    dense = max(prior.dense, mean + 0.01) if prior else 1.0
    guess = np.clip((mean - thin) / (dense - thin), 0.01, 0.99)
    logits = np.full((1 if at_rest else 4, *shape), np.log(guess / (1 - guess)))
    first_moment = np.zeros_like(logits)
    second_moment = np.zeros_like(logits)
    for step in range(1, steps + 1):
        share = 1 / (1 + np.exp(-logits))
        counts, pull_back = film(thin + (dense - thin) * share)
        # A count is roughly binomial. The floor stops an empty block from outweighing the rest.
        noise = np.sqrt((counts * (1 - counts / CAPACITY)).clip(0.3))
        errors = (counts - frames) / noise
        modes = fft.rfft2(errors.astype(float))
        weighted = fft.irfft2((whitening * modes).sum(axis=1), shape)
        gradient = (dense - thin) * pull_back(weighted / noise)
        if prior:
            # The thin density takes a small step of its own, which shrinks to nothing.
            by_thin = ((gradient + prior.emptier) * (1 - share)).sum()
            thin = max(0, thin - 0.003 * (1 - step / steps) * np.sign(by_thin))
            evidence = min(len(frames), 8) ** 0.4 * (0.8 + 0.4 * step / steps)  # commit gradually
            gradient = gradient + prior.gradient(logits, share, evidence) / len(logits)
        gradient *= share * (1 - share)  # from shares to logits
        # Adam, with decay rates of 0.9 and 0.99, and a learning rate of 0.55.
        first_moment = 0.9 * first_moment + 0.1 * gradient
        second_moment = 0.99 * second_moment + 0.01 * gradient**2
        scale = np.sqrt(second_moment / (1 - 0.99**step)) + 1e-8
        logits -= 0.55 * first_moment / (1 - 0.9**step) / scale
    densities = thin + (dense - thin) / (1 + np.exp(-logits))
    return CAPACITY * densities.mean(axis=0), float((errors * weighted).mean())


@validated
def infer_start(
    frames: ArrayLike, last: Annotated[Whole, Field(ge=0)] = 29, law: Law | None = None
) -> Floats:
    """Infer the first frame of a film from its last ones.

    The gas is taken to have started at rest, with no walls, and to have been filmed in blocks of
    4 x 4 sites. Memory grows as the square root of `last`.

    Parameters
    ----------
    frames : array of int
        Particle counts in up to 64 consecutive frames, (..., K, h, w).
    last : int
        The number of the final one in its film. (last + 1) x h x w may be at most 2²¹.
    law : Law, optional
        A collision table to use in place of the true one, such as `learn_law` returns.

    Returns
    -------
    array of float
        The expected counts at frame 0, (..., h, w).
    """
    counts = as_counts("frames", frames, BLOCK)
    if law is not None:
        expect("law", law, Law)
    most_seen = min(last + 1, MOST_SEEN)
    if counts.ndim < 3 or not 1 <= counts.shape[-3] <= most_seen:
        raise InputError(
            f"frames must be (..., K, rows, columns), with K from 1 to {most_seen}"
            f" when last is {last} (got {counts.shape}). For one frame, use frame[None]."
        )
    *batch, seen, rows, columns = counts.shape
    blocks = (last + 1) * rows * columns
    if blocks > MOST_BLOCKS:
        raise InputError(
            f"(last + 1) x rows x columns is {blocks:,}; the limit is {MOST_BLOCKS:,}."
        )
    clips = counts.reshape(-1, seen, rows, columns)
    starts = np.empty((len(clips), rows, columns))

    def fit(part: slice) -> None:
        film = by_the_law(last, seen, (rows, columns), law)
        starts[part] = [fit_start(film, clip)[0] for clip in clips[part]]

    in_parallel(fit, len(clips), len(clips) * WORTH_A_THREAD)
    return starts.reshape(*batch, rows, columns)


def expected_film(start: Floats, last: int, law: Law | None = None) -> Floats:
    """The film that the law expects of a gas that starts at rest.

    Parameters
    ----------
    start : array
        The counts at frame 0, (h, w).
    last : int
        The number of the last frame.
    law : Law, optional
        A collision table to use in place of the true one.

    Returns
    -------
    array of float
        The expected counts, (last + 1, h, w).
    """
    return by_the_law(last, last + 1, start.shape, law)(start[None] / CAPACITY)[0]
