"""The true law, with all that can be inferred from the frames that it is given. It shows a mean."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import fft, ndimage

from wmlib.arrays import Booleans, Floats, Integers
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.world import expected
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.camera import STEPS_PER_FRAME
from wmlib.lattice.world.scene import Scene

SHORTEST_WALL = 6  # blocks


@dataclass(frozen=True, eq=False)
class Chances:
    runs: list[Floats]  # each (4, H, W)
    walls: list[Integers]  # each run's wall sites
    block: int


def seen_walls(frames: Frames) -> Booleans:
    """Straight lines of blocks that are empty in all of one run's frames, (K, h, w)."""
    empty = ~frames.any(axis=0)
    lines = ((1, SHORTEST_WALL), (SHORTEST_WALL, 1))
    return np.logical_or(*(ndimage.grey_opening(empty, line, mode="wrap") for line in lines))


def _flow(surprise: Floats, frame: Floats, block: int) -> Floats:
    """The smooth flow (2, H, W), down and right, that explains what grain does not of a change."""
    waves = 2 * np.pi * np.stack(np.meshgrid(*map(fft.fftfreq, frame.shape), indexing="ij"))
    modes, squares = fft.fft2(surprise), (waves**2).sum(axis=0).clip(1e-9)
    kept = 1 - STEPS_PER_FRAME / block * (1 - np.cos(waves).mean(axis=0))  # of a block's grain
    grain = (frame * (1 - frame / (4 * block**2))).sum() * (1 - kept**2)
    ring = np.rint(np.sqrt(squares) * 2).astype(int).ravel()
    signal, noise = (np.bincount(ring, x.ravel()) for x in (np.abs(modes) ** 2, grain))
    trust = (1 - 1.3 * noise / signal.clip(1e-9)).clip(0)[ring].reshape(frame.shape)
    flow = fft.ifft2(1j * waves / squares * trust * modes).real / (block * STEPS_PER_FRAME)
    return flow.repeat(block, axis=1).repeat(block, axis=2)


class Inferred:
    """It starts at rest, and corrects its densities and its flow with each frame that it sees.

    Walls are "seen" in those frames, or it is "told" where they are, or they are "ignored".
    """

    def __init__(self, given: int = 2, walls: Literal["seen", "told", "ignored"] = "seen") -> None:
        self.given, self.walls = given, walls

    def watch(self, frames: Frames, told: Bits | None = None, block: int = 4) -> Chances:
        """The state after frames (B, K, h, w)."""
        state, sites = Chances([], [], block), np.ones((block, block), np.float32)
        for film in frames.astype(np.float32):
            mask = np.kron(seen_walls(film), sites) if self.walls == "seen" else told
            walls = np.argwhere(np.zeros((0, 0)) if mask is None else mask).copy()
            chances = np.stack([np.kron(film[0], sites / (4 * block**2))] * 4)
            for frame in film[1:]:
                chances = expected.next_frame(chances, walls)
                surprise = frame - expected.summed(chances, block)
                if abs(surprise.sum()) < 1:  # otherwise matter was added or removed
                    down, right = _flow(surprise, frame, block) / 2
                    chances = (chances + np.stack([right, -down, -right, down])).astype("f4")
                chances = chances.clip(1e-4, 1)
                chances *= np.kron(frame / expected.summed(chances, block), sites)
                if chances.max() > 1:  # the law diverges from there, so such blocks are evened out
                    over = np.kron(expected.summed((chances > 1).astype("f4"), block), sites) > 0
                    chances = np.where(over, np.kron(frame, sites / (4 * block**2)), chances)
            state.runs.append(chances)
            state.walls.append(walls)
        return state

    def start(self, scene: Scene, rng: np.random.Generator) -> Chances:
        told = scene.walls if self.walls == "told" else None
        return self.watch(scene.truth[:, : self.given], told, scene.settings.block)

    def step(self, state: Chances, rng: np.random.Generator) -> tuple[Chances, Notes]:
        return replace(state, runs=list(map(expected.next_frame, state.runs, state.walls))), {}

    def edit(self, state: Chances, hole: Bits) -> Chances:
        return replace(state, runs=[chances * ~hole for chances in state.runs])

    def picture(self, state: Chances) -> Frames:
        return np.stack([expected.summed(chances, state.block) for chances in state.runs])
