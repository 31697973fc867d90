"""Reading the ball and the paddle off a model's frames. The scores see only these readings.

A frame is 64 x 64 RGB, with its first row at the top. The ball's colour shows its mass, and always
holds much red. The paddle is blue, and lies on the floor. Places are given in box widths, with y
up. book/reference/methods.md states each rule, under "Reading a frame".
"""

import numpy as np
from PIL import Image

from wmlib.arrays import Array, Floats
from wmlib.audit.checks import Question, Readings
from wmlib.ball.world import box
from wmlib.ball.world.arrays import as_dream
from wmlib.ball.world.box import SIZE, Frames
from wmlib.ball.world.episodes import Episodes
from wmlib.ball.world.pixels import RED_CAP, RED_FLOOR, apparent_mass, paddle_blue
from wmlib.compiled import kernel

FLOOR_ROW = 60  # from this row down, a pixel may belong to the paddle
LEAST_PADDLE = 885  # of blue in the bottom row, which is a quarter of a true paddle's
# Video's limited range runs from 16 to 235, which lifts the background from 18 to 31.
FULL_RANGE = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)
LIMITED_BACKGROUND = 16 + box.BACKGROUND[0] * 219 / 255


def clean(name: str, frames: Array) -> Frames:
    """Frames (B, T, H, W, C) without alpha, at the box's own size, and in the full range."""
    height, width, channels = frames.shape[2:]
    if channels in (3, 4) and height == width >= SIZE:
        frames = frames[..., :3]
        if height > SIZE:
            frames = np.array([[_shrunk(frame) for frame in film] for film in frames])
    pixels = as_dream(name, frames)
    # For each episode, the median red and green of every eighth pixel in its first frame.
    background = np.median(pixels[:, 0, ::8, ::8, :2], axis=(1, 2, 3))
    limited = np.abs(background - LIMITED_BACKGROUND) <= 2
    if limited.any():
        return np.where(limited[:, None, None, None, None], FULL_RANGE[pixels], pixels)
    return pixels


def _shrunk(frame: Array) -> Floats:
    """An enlarged frame at 64 x 64, by averaging."""
    planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(frame, -1, 0))
    return np.dstack([np.asarray(x.resize((SIZE, SIZE), Image.Resampling.BOX)) for x in planes])


@kernel
def _locate(frames: Frames) -> Floats:
    """The ball's x, y and elongation in each frame, (N, 3), or NaN if there is no ball.

    It is found by its red, and then measured by its brightness, because a video codec keeps
    brightness but shifts colours. A pixel's place is the complex number column + i row.
    """
    found = np.full((len(frames), 3), np.nan)
    for n in range(len(frames)):
        total = across = down = 0
        for row in range(FLOOR_ROW):
            for column in range(SIZE):
                weight = min(max(frames[n, row, column, 0] - RED_FLOOR, 0), RED_CAP)
                total += weight
                across += weight * column
                down += weight * row
        if total < RED_CAP:
            continue
        # A window of 16 x 16 round this pixel holds the whole ball.
        x = across // total
        y = down // total
        # Weighted sums: of 1, of the squared distance from the corner, of place, and of its square.
        total_weight = spread = 0.0
        centre = squares = 0j
        for row in range(max(y - 7, 0), min(y + 9, SIZE)):
            for column in range(max(x - 7, 0), min(x + 9, SIZE)):
                red, green, blue = frames[n, row, column]
                if row < FLOOR_ROW or 3 * red > 2 * blue or red > green + 20:  # not the paddle
                    brightness = (77 * red + 150 * green + 29 * blue) // 256  # as video has it
                    weight = min(max(brightness - 28, 0), 100)  # 0 for the background
                    place = complex(column, row)
                    total_weight += weight
                    centre += weight * place
                    squares += weight * place * place
                    spread += weight * (column * column + row * row)
        if total_weight:
            centre /= total_weight
            # The sum and the difference of the variances along the ball's long and short axes.
            both = spread / total_weight - abs(centre) ** 2
            gap = abs(squares / total_weight - centre * centre)
            elongation = np.sqrt(max(both + gap, 1e-6) / max(both - gap, 1e-6)) - 1
            found[n] = (centre.real + 0.5) / SIZE, 1 - (centre.imag + 0.5) / SIZE, elongation
    return found


def _paddle(frames: Frames) -> Floats:
    """The paddle's x, from the bottom row's blue that red does not explain. NaN if it is absent."""
    weights = paddle_blue(frames)
    total = weights.sum(axis=-1)
    return weights @ (np.arange(SIZE) + 0.5) / SIZE / np.where(total < LEAST_PADDLE, np.nan, total)


@kernel
def _squared_distances(frames: Frames, others: Frames) -> Floats:
    """The summed squared difference of each row of `frames`, (N, P), from that of `others`."""
    sums = np.empty(len(frames))
    for n in range(len(frames)):
        total = np.int32(0)
        for i in range(frames.shape[1]):
            difference = np.int32(frames[n, i]) - np.int32(others[n, i])
            total = np.int32(total + difference * difference)
        sums[n] = total
    return sums


def _pixel_error(frames: Frames, ball: Floats, paddle: Floats, mass: Floats) -> Floats:
    """Each frame's distance from a clean drawing of its objects, where the ball itself is 1."""
    places = np.nan_to_num(ball, nan=0.5).clip(box.RADIUS, 1 - box.RADIUS)
    states = np.dstack([places, np.zeros_like(places), np.nan_to_num(paddle, nan=0.5)])
    coats = box.colour(mass).repeat(frames.shape[1], axis=0)
    drawn = box.draw(states.reshape(-1, 5), coats).reshape(len(coats), -1)
    area = np.pi * (box.RADIUS * SIZE) ** 2
    whole_ball = area * ((coats - np.array(box.BACKGROUND)) ** 2).sum(axis=1)
    squared_error = _squared_distances(frames.reshape(drawn.shape), drawn)
    return np.sqrt(squared_error / whole_ball).reshape(paddle.shape)


def read(question: Question[Episodes], part: slice, frames: Frames) -> Readings:
    """The readings of some episodes' frames. Each has the shape (B, steps, ...)."""
    frames = np.require(frames, requirements=["C", "W"])
    found = _locate(frames.reshape(-1, SIZE, SIZE, 3)).reshape(*frames.shape[:2], 3)
    ball = found[..., :2]
    paddle = _paddle(frames)
    readings = {
        "ball": ball,
        "paddle": paddle,
        "elongation": found[..., 2],
        "pixel error": _pixel_error(frames, ball, paddle, question.truth.mass[part]),
    }
    if "mass" in question.extras:
        readings["mass"] = apparent_mass(frames, ball)
    if "frames" in question.extras:
        readings["frames"] = frames.copy()  # a model may use its buffer again
    return readings
