"""Reading a model's frames for the audit, as people's pipelines really deliver them."""

import numpy as np
from PIL import Image

from wmlib.arrays import Array, Floats
from wmlib.audit.checks import Question, Readings, timing_faults
from wmlib.ball.world import box
from wmlib.ball.world.arrays import as_dream
from wmlib.ball.world.box import SIZE, Frames
from wmlib.ball.world.pixels import RED_CAP, RED_FLOOR, apparent_mass, paddle
from wmlib.compiled import kernel

PADDLE_ROW = 61  # its first
FULL_RANGE = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)


def clean(name: str, frames: Array) -> Frames:
    """Frames (B, T, H, W, C) without alpha, at the box's own size, and in the full range."""
    if (
        frames.ndim == 5
        and frames.shape[-1] in (3, 4)
        and frames.shape[2] == frames.shape[3] >= SIZE
    ):
        frames = frames[..., :3]
        if frames.shape[2] > SIZE:
            frames = np.array([[_shrunk(frame) for frame in film] for film in frames])
    pixels = as_dream(name, frames)
    # Video's limited range lifts the background from 18 to 31, and holds nothing under 16.
    ground = np.median(pixels[:, 0, ::8, ::8, :2], axis=(1, 2, 3))
    limited = np.abs(ground - (16 + box.BACKGROUND[0] * 219 / 255)) <= 2
    return (
        np.where(limited[:, None, None, None, None], FULL_RANGE[pixels], pixels)
        if limited.any()
        else pixels
    )


def _shrunk(frame: Array) -> Floats:
    planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(frame, -1, 0))
    return np.dstack([np.asarray(x.resize((SIZE, SIZE), Image.Resampling.BOX)) for x in planes])


@kernel
def _locate(frames: Frames) -> Floats:
    """The ball's centre (N, 2), or NaN. It is found by its red, and then placed by its brightness.

    A video codec keeps brightness, but shifts colours enough to move the pixel instrument.
    """
    centres = np.full((len(frames), 2), np.nan)
    for n in range(len(frames)):
        total = across = down = 0
        for row in range(PADDLE_ROW - 1):
            for column in range(SIZE):
                weight = min(max(frames[n, row, column, 0] - RED_FLOOR, 0), RED_CAP)
                total, across, down = total + weight, across + weight * column, down + weight * row
        if total < RED_CAP:
            continue
        x, y, total, across, down = across / total, down / total, 0, 0, 0
        for row in range(max(int(y) - 7, 0), min(int(y) + 9, SIZE)):
            for column in range(max(int(x) - 7, 0), min(int(x) + 9, SIZE)):
                red, green, blue = frames[n, row, column]
                if row < PADDLE_ROW - 1 or 3 * red > 2 * blue or red > green + 20:
                    weight = min(max((77 * red + 150 * green + 29 * blue) // 256 - 28, 0), 100)
                    total, across, down = (
                        total + weight,
                        across + weight * column,
                        down + weight * row,
                    )
        if total:
            centres[n] = (across / total + 0.5) / SIZE, 1 - (down / total + 0.5) / SIZE
    return centres


@kernel
def _squares(frames: Frames, others: Frames) -> Floats:
    """The summed squared difference of each row of `frames`, (N, P), from that of `others`."""
    sums = np.empty(len(frames))
    for n in range(len(frames)):
        total = np.int32(0)
        for i in range(frames.shape[1]):
            difference = np.int32(frames[n, i]) - np.int32(others[n, i])
            total = np.int32(total + difference * difference)
        sums[n] = total
    return sums


def read(question: Question, part: slice, frames: Frames) -> Readings:
    """Each frame's ball, paddle and coat, and its error beside a perfect picture of them."""
    frames, shape = np.require(frames, requirements=["C", "W"]), frames.shape[:2]
    ball, bar = _locate(frames.reshape(-1, SIZE, SIZE, 3)).reshape(*shape, 2), paddle(frames)
    states = np.nan_to_num(np.dstack([ball, ball, bar]), nan=0.5).reshape(-1, 5)
    states[:, : box.VX] = states[:, : box.VX].clip(box.RADIUS, 1 - box.RADIUS)
    coats = box.colour(question.truth.mass[part]).repeat(shape[1], axis=0)
    perfect = box.draw(states, coats).reshape(len(states), -1)
    ink = np.pi * (box.RADIUS * SIZE) ** 2 * ((coats - np.array(box.BACKGROUND)) ** 2).sum(axis=1)
    error = np.sqrt(_squares(frames.reshape(perfect.shape), perfect) / ink)
    found = {"ball": ball, "paddle": bar, "picture": error.reshape(shape).clip(max=2)}
    coated = question.name in ("band", "sampled", "long")  # no other check reads the coat
    return found | ({"mass": apparent_mass(frames, ball)} if coated else {})


def diagnose(question: Question, found: Readings, first: Frames) -> list[str]:
    """Slips in the pipeline that would explain a bad score."""
    last = question.frames[: len(first), -1].astype(float)
    given, swapped, wrapped = (
        np.abs(x - last).mean() for x in (first[:, 0], first[:, 0, ..., ::-1], -first[:, 0])
    )
    if wrapped < given / 2:
        return [
            "The colours are inverted: uint8 frames were probably multiplied by 255, and wrapped."
        ]
    if swapped < given / 1.3:
        return ["Red and blue seem to be swapped: the frames are probably BGR, and must be RGB."]
    shown = question.frames.shape[1]
    track = np.hstack([question.truth.positions[:, shown - 1 : shown], found["ball"]])
    moves = np.diff(track, axis=1)
    notes = timing_faults(np.linalg.norm(moves, axis=-1))
    if shown == 1:
        true = question.truth.velocities[:, 0]
        along = (moves[:, 1:].mean(axis=1) * true).sum(axis=-1) / (true**2).sum(axis=-1)
        if np.nan_to_num(along).clip(-1, 1).mean() > 0.7:
            notes.append("A likely leak: it knows a heading that one frame does not show.")
    return notes
