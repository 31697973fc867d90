"""A filter that repaints any ball red, so that a model behind it cannot use the ball's colour.

The colour shows the ball's mass, which sets its speed. A *blind* model, which sees every frame
through this filter, is therefore the control for tests of whether a model has learned that link.
See the chapter "Dynamics and controls".
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Floats
from wmlib.ball.world.arrays import as_frames
from wmlib.ball.world.box import BACKGROUND, PADDLE_COLOUR, RED, SIZE, Frames
from wmlib.ball.world.pixels import RED_FLOOR
from wmlib.compiled import kernel


def repaint_red(frames: ArrayLike) -> Frames:
    """Make the ball in each frame red, whatever its colour, and leave the rest as it is.

    Parameters
    ----------
    frames : array of shape (..., 64, 64, 3)
        Whole numbers from 0 to 255.

    Returns
    -------
    uint8 array of shape (..., 64, 64, 3)
        A repainted copy.
    """
    pixels = np.array(as_frames(frames), order="C")
    background, paddle, red = np.array([BACKGROUND, PADDLE_COLOUR, RED], dtype=float)
    _repaint(pixels.reshape(-1, SIZE * SIZE, 3), background, paddle - background, red - background)
    return pixels


@kernel
def _repaint(frames: Frames, background: Floats, paddle: Floats, red: Floats) -> None:
    """Repaint frames (N, pixels, 3) in place. Colours are differences from the background.

    A pixel at an edge is a blend: background + ball_share × ball + paddle_share × paddle. Least
    squares gives the two shares, and the pixel is blended again with red in place of the ball.
    """
    paddle_paddle = (paddle * paddle).sum()  # a name such as a_b is the dot product of two colours
    for pixels in frames:
        reddest = pixels[np.argmax(pixels[:, 0])]
        ball = reddest - background
        ball_ball = (ball * ball).sum()
        ball_paddle = (ball * paddle).sum()
        determinant = ball_ball * paddle_paddle - ball_paddle**2
        if reddest[0] <= RED_FLOOR or determinant < 1:  # no ball, or one like the paddle
            continue
        for i in range(len(pixels)):
            if pixels[i, 0] == background[0] and pixels[i, 2] == background[2]:
                continue
            along_ball = along_paddle = 0.0
            for c in range(3):
                difference = pixels[i, c] - background[c]
                along_ball += difference * ball[c]
                along_paddle += difference * paddle[c]
            ball_share = (along_ball * paddle_paddle - along_paddle * ball_paddle) / determinant
            paddle_share = (along_paddle * ball_ball - along_ball * ball_paddle) / determinant
            if ball_share < 0.01:  # only rounding, which must not let the colour tint the paddle
                ball_share = 0.0
                paddle_share = along_paddle / paddle_paddle
            for c in range(3):
                blend = background[c] + ball_share * red[c] + paddle_share * paddle[c]
                pixels[i, c] = np.uint8(min(max(np.rint(blend), 0), 255))
