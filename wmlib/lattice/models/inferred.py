"""The law with inference: it works out what it can from a few frames, and predicts a mean.

A frame holds the count of particles in each square *block* of lattice sites. It does not show which
way they are heading. This model keeps the chance that each site holds a particle in each of four
directions, runs the law on those chances, and corrects them with each true frame that it is shown.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import fft, ndimage

from wmlib.arrays import Booleans, Floats, Integers
from wmlib.lattice.models.law import Law
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.camera import STEPS_PER_FRAME
from wmlib.lattice.world.expected import NO_WALLS, advance, spread, summed
from wmlib.lattice.world.scene import Scene

SHORTEST_WALL = 6  # blocks


@dataclass(frozen=True, eq=False)
class Chances:
    """The state of `Inferred`: how likely each bit of each run is to be set.

    Parameters
    ----------
    runs : list of array
        Each run's chances, float32 (4, H, W).
    walls : list of array
        The row and column of each of that run's wall sites, (sites, 2).
    block : int
        The sites along the side of a pixel.
    """

    runs: list[Floats]
    walls: list[Integers]
    block: int


def seen_walls(frames: Frames) -> Booleans:
    """Straight lines of blocks that are empty in all of one run's frames, (K, h, w)."""
    empty = ~frames.any(axis=0)
    across = ndimage.grey_opening(empty, (1, SHORTEST_WALL), mode="wrap")
    down = ndimage.grey_opening(empty, (SHORTEST_WALL, 1), mode="wrap")
    return across | down


def _flow(surprise: Floats, frame: Floats, block: int) -> Floats:
    """The smooth flow (2, H, W), down and right, that explains what noise does not of a change."""
    waves = 2 * np.pi * np.stack(np.meshgrid(*map(fft.fftfreq, frame.shape), indexing="ij"))
    squares = (waves**2).sum(axis=0).clip(1e-9)
    modes = fft.fft2(surprise)
    # The power that noise alone would give each mode, from the share of it that a frame keeps.
    kept = 1 - STEPS_PER_FRAME / block * (1 - np.cos(waves).mean(axis=0))
    noise = (frame * (1 - frame / (4 * block**2))).sum() * (1 - kept**2)
    # A Wiener filter, pooled over rings of similar wavelength.
    # The noise is overstated by 30%, so that a ring of pure noise is seldom trusted.
    ring = np.rint(np.sqrt(squares) * 2).astype(int).ravel()
    ring_power = np.bincount(ring, np.abs(modes).ravel() ** 2)
    ring_noise = np.bincount(ring, noise.ravel())
    trust = (1 - 1.3 * ring_noise / ring_power.clip(1e-9)).clip(0)[ring].reshape(frame.shape)
    # Gas gathers where the flow converges, so the flow is the gradient of an inverse Laplacian.
    flow = fft.ifft2(1j * waves / squares * trust * modes).real / (block * STEPS_PER_FRAME)
    return flow.repeat(block, axis=1).repeat(block, axis=2)


def _corrected(chances: Floats, frame: Floats, block: int) -> Floats:
    """Predicted chances, with their flow and their density brought into line with a true frame."""
    surprise = frame - summed(chances, block)
    if abs(surprise.sum()) < 1:  # otherwise matter was added or removed
        down, right = _flow(surprise, frame, block) / 2
        chances = (chances + np.stack([right, -down, -right, down])).astype(np.float32)
    chances = chances.clip(1e-4, 1)  # above 0, so that any block can be scaled up to its count
    chances *= spread(frame / summed(chances, block), block)
    if chances.max() > 1:  # the law diverges from there, so such blocks are evened out
        overfull = spread(summed((chances > 1).astype(np.float32), block), block) > 0
        chances = np.where(overfull, _at_rest(frame, block), chances)
    return chances


def _at_rest(frame: Floats, block: int) -> Floats:
    """Chances (4, H, W) that spread each block's count evenly over its sites and directions."""
    return np.stack(4 * [spread(frame * (1 / (4 * block**2)), block)])


class Inferred:
    """The law, applied to chances. It starts at rest, and each frame that it sees corrects it.

    Parameters
    ----------
    given : int
        How many true frames it sees.
    walls : {"seen", "told", "ignored"}
        Whether it looks for walls in those frames, is told where they are, or takes none to exist.
    law : Law, optional
        A collision table to use in place of the true one. Walls act as in the true gas.
    """

    def __init__(
        self,
        given: int = 2,
        walls: Literal["seen", "told", "ignored"] = "seen",
        law: Law | None = None,
    ) -> None:
        self.given = given
        self.walls = walls
        self.table = None if law is None else law.chances

    def watch(self, frames: Frames, told: Bits | None = None, block: int = 4) -> Chances:
        """The state after seeing some true frames.

        Parameters
        ----------
        frames : array
            Particle counts, (runs, K, h, w).
        told : array of bool, optional
            (H, W), true at wall sites. It is not used if `walls` is "seen".
        block : int
            The sites along the side of a pixel.

        Returns
        -------
        Chances
            The state at the last of those frames.
        """
        state = Chances([], [], block)
        for film in frames.astype(np.float32):
            mask = spread(seen_walls(film), block) if self.walls == "seen" else told
            walls = NO_WALLS if mask is None else np.argwhere(mask).copy()
            chances = _at_rest(film[0], block)
            for frame in film[1:]:
                chances = _corrected(advance(chances, walls, self.table), frame, block)
            state.runs.append(chances)
            state.walls.append(walls)
        return state

    def start(self, scene: Scene, rng: np.random.Generator) -> Chances:
        """Watch the first `given` frames of a scene.

        Parameters
        ----------
        scene : Scene
            The runs to predict.
        rng : Generator
            Not used, since this model draws nothing.

        Returns
        -------
        Chances
            The state at the last of those frames.
        """
        told = scene.walls if self.walls == "told" else None
        return self.watch(scene.truth[:, : self.given], told, scene.settings.block)

    def step(self, state: Chances, rng: np.random.Generator) -> tuple[Chances, Notes]:
        """Apply the law to the chances, for one frame.

        Parameters
        ----------
        state : Chances
            The current state, which is left unchanged.
        rng : Generator
            Not used, since this model draws nothing.

        Returns
        -------
        state : Chances
            The state one frame later.
        notes : dict
            Empty, since this model records nothing.
        """
        runs = zip(state.runs, state.walls, strict=True)
        return replace(state, runs=[advance(run, walls, self.table) for run, walls in runs]), {}

    def edit(self, state: Chances, hole: Bits) -> Chances:
        return replace(state, runs=[chances * ~hole for chances in state.runs])

    def picture(self, state: Chances) -> Frames:
        """Show a state.

        Parameters
        ----------
        state : Chances
            The current state.

        Returns
        -------
        array of float
            The expected count of each block, (runs, h, w).
        """
        return np.stack([summed(chances, state.block) for chances in state.runs])
