"""What the models that see only the gas's video, and never its particles, have in common.

A frame is h x w *blocks*, or pixels, each holding the *count* of particles on a square of the gas's
H x W grid *sites*. The argument `block` is that square's side. An experiment may cut a *hole*, by
emptying some sites. These models hold no particles, so they are told of it by darkened pixels.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from wmlib.errors import InputError
from wmlib.lattice.models.runner import Model
from wmlib.lattice.world.arrays import MAX_MODEL_BLOCK, Bits, Frames, as_counts
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import whole

Pair = tuple[Frames, Frames]  # the previous frames and the current ones, each (runs, h, w)


def as_videos(videos: ArrayLike, block: int) -> Frames:
    """Training videos (videos, frames, h, w) as whole counts, or an error that names the cause."""
    counts = as_counts("videos", videos, whole("block", block, 1, MAX_MODEL_BLOCK))
    if counts.ndim != 4 or len(counts) < 1 or counts.shape[1] < 3:
        raise InputError(
            "videos must have shape (videos, frames, rows, columns), with at least one video and "
            f"three frames (got {counts.shape})."
        )
    return counts


def pixel_edit(frames: Frames, hole: Bits) -> Frames:
    """Scale each block of frames (..., h, w) by the share of its sites outside `hole`, (H, W).

    Frames of integers stay so, by rounding.
    """
    rows, columns = frames.shape[-2:]
    block = len(hole) // rows
    outside = (~hole).reshape(rows, block, columns, block).sum(axis=(1, 3))
    edited = frames * outside / block**2
    return (edited if frames.dtype.kind == "f" else np.rint(edited)).astype(frames.dtype)


class TwoFrameModel(Model[Pair]):
    """Base for a model whose whole state is its last two frames. See `Model` for the methods."""

    given = 2

    def __init__(self, videos: ArrayLike, block: int = 4) -> None:
        counts = as_videos(videos, block)
        # A subclass builds an index of the videos, so the caller must not be able to change them.
        self.videos = counts.copy() if counts.flags.writeable else counts
        self.block = int(block)

    def start(self, scene: Scene, rng: np.random.Generator) -> Pair:
        shape = scene.truth.shape[2:]
        block = scene.settings.block
        if shape != self.videos.shape[2:] or block != self.block:
            raise InputError(
                f"The model was trained on {self.videos.shape[2:]} frames with block {self.block}, "
                f"and the scene has {shape} frames with block {block}."
            )
        return scene.truth[:, 0].copy(), scene.truth[:, 1].copy()

    def edit(self, state: Pair, hole: Bits) -> Pair:
        previous, current = state
        return previous, pixel_edit(current, hole)

    def picture(self, state: Pair) -> Frames:
        return state[1]
