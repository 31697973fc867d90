"""The filter that makes a model colour-blind by construction: it repaints any ball red.

Explained in the chapter "Dynamics and controls".
"""

from typing import Any

import numpy as np

from wmlib.ball.world.arrays import as_frames
from wmlib.ball.world.box import BACKGROUND, PADDLE_COLOUR, RED, SIZE, Frames
from wmlib.compiled import kernel

NO_BALL = 80  # neither the paddle nor the background has more red than this


def repaint_red(frames: Any) -> Frames:
    """Frames (..., 64, 64, 3) with the ball's coat, whatever it is, replaced by red."""
    pixels = np.array(as_frames(frames), order="C")
    palette = np.array([BACKGROUND, PADDLE_COLOUR, RED], dtype=float)
    _repaint(pixels.reshape(-1, SIZE * SIZE, 3), palette)
    return pixels


@kernel
def _repaint(frames: Frames, palette: np.ndarray) -> None:
    # A pixel is background + a (coat - background) + b (paddle - background). Find a and b by
    # least squares, and mix them again with red for the coat.
    background, paddle, red = palette[0], palette[1] - palette[0], palette[2] - palette[0]
    for pixels in frames:
        reddest = pixels[np.argmax(pixels[:, 0])]
        coat = reddest - background
        cc, cp, pp = (coat * coat).sum(), (coat * paddle).sum(), (paddle * paddle).sum()
        determinant = cc * pp - cp * cp
        if reddest[0] <= NO_BALL or determinant < 1:
            continue
        for i in range(len(pixels)):
            if pixels[i, 0] == background[0] and pixels[i, 2] == background[2]:
                continue
            along_coat = along_paddle = 0.0
            for c in range(3):
                along_coat += (pixels[i, c] - background[c]) * coat[c]
                along_paddle += (pixels[i, c] - background[c]) * paddle[c]
            a = (along_coat * pp - along_paddle * cp) / determinant
            b = (along_paddle * cc - along_coat * cp) / determinant
            if a < 0.01:  # only rounding: pure paddle must not be tinted by the coat's colour
                a, b = 0.0, along_paddle / pp
            for c in range(3):
                mixed = background[c] + a * red[c] + b * paddle[c]
                pixels[i, c] = np.uint8(min(max(np.rint(mixed), 0), 255))
