"""The scores of a gas model. book/reference/methods.md gives each one as a formula.

A frame counts the particles in each of 32 x 32 blocks, and its *total* is their sum. An answer is
the `steps` frames that a model predicts for each run of a prompt. `best` is the mean frame that the
true law gives from the same prompt. Each score is (runs, steps) unless it says otherwise.
Arguments are named for their prompts, which `questions.py` describes.
"""

import numpy as np
from numpy import fft

from wmlib.arrays import Floats
from wmlib.audit.checks import Answer
from wmlib.audit.lattice.questions import SIDE, Future
from wmlib.lattice import measures
from wmlib.lattice.world.arrays import Frames

GasAnswer = Answer[Future]
FULL = 64  # particles in a block
WAVES = np.hypot(*np.meshgrid(fft.fftfreq(SIDE), fft.fftfreq(SIDE)))  # each mode's cycles a block
FINE = WAVES > 0.3  # modes that hold little but noise


def smoothed(frames: Frames, blocks: float = 1.5) -> Floats:
    """Frames under a Gaussian blur whose standard deviation is `blocks`."""
    gain = np.exp(-2 * (np.pi * blocks * WAVES[:, : SIDE // 2 + 1]) ** 2)
    return fft.irfft2(fft.rfft2(frames.astype(float)) * gain)


def _predicted(answer: GasAnswer) -> Floats:
    return answer.readings["frames"].astype(float)


def _mean_square(frames: Floats) -> Floats:
    return (frames**2).mean(axis=(-2, -1))


def _fine_power(frames: Floats) -> Floats:
    """The variance of the white noise that has the same power in the finest modes."""
    return (np.abs(fft.fft2(frames)[..., FINE]) ** 2).mean(axis=-1) / SIDE**2


def _run_skill(predicted: Floats, true: Frames, best: Floats) -> Floats:
    """1 - (squared error - the law's - a sample's own noise) / the variance of the law's frame.

    A sample holds noise that a mean does not, which is estimated from its finest modes. It is
    forgiven no more than the truth holds, and none that stays fixed from frame to frame. The
    arguments are one run's frames, (steps, 32, 32), and the result is (steps,), from -1 to 3.
    """
    deviation = predicted - best
    true_deviation = true - best
    law_error = _mean_square(true_deviation)
    fixed = (_fine_power(deviation.mean(axis=0)) - _fine_power(true_deviation.mean(axis=0))).clip(0)
    # The factor is a margin, so that a fixed pattern cannot pass for noise.
    noise = (_fine_power(deviation) - 1.5 * fixed).clip(0, law_error)
    excess = _mean_square(deviation - true_deviation) - law_error - noise
    return (1 - excess / best.var(axis=(-2, -1))).clip(-1, 3)


def skill(answer: GasAnswer) -> Floats:
    """How well each frame is foreseen: 1 for the true law, and 0 for an even grey."""
    truth = answer.question.truth
    return np.stack(list(map(_run_skill, _predicted(answer), truth.frames, truth.best)))


def _over_shown_total(frames: Floats, answer: GasAnswer) -> Floats:
    """Each frame's total, over that of the last frame shown."""
    return measures.total(frames) / measures.total(answer.question.frames[:, -1:])


def drift(answer: GasAnswer) -> Floats:
    """The total's relative error, against the last frame shown."""
    return np.abs(_over_shown_total(_predicted(answer), answer) - 1)


def last_total(answer: GasAnswer) -> Floats:
    """The last frame's total over that of the last frame shown, (runs, 1)."""
    return _over_shown_total(_predicted(answer)[:, -1:], answer)


def impossible(answer: GasAnswer) -> Floats:
    """How far the counts lie below 0 or above 64, summed, as a share of the total."""
    predicted = _predicted(answer)
    return _over_shown_total(np.abs(predicted - predicted.clip(0, FULL)), answer)


def hole_explained(holed: GasAnswer, whole: GasAnswer) -> Floats:
    """The share of the hole's true effect that the answers' difference explains. 1 is ideal."""
    true = smoothed(holed.question.truth.frames.astype(float) - whole.question.truth.frames)
    predicted = smoothed(_predicted(holed) - _predicted(whole))
    return 1 - _mean_square(predicted - true) / _mean_square(true)


def deficit_error(holed: GasAnswer, whole: GasAnswer) -> Floats:
    """The relative error in how much gas the holed run lacks, which should never change."""
    removed = whole.question.frames[:, -1:].astype(float) - holed.question.frames[:, -1:]
    lacking = _predicted(whole) - _predicted(holed)
    return np.abs(measures.total(lacking) / measures.total(removed) - 1)


def flow_error(slit: GasAnswer) -> Floats:
    """The error in the gas that has left the dense room, over the true amount at the end."""
    truth = slit.question.truth
    errors = []
    for shown, true, predicted, walls in zip(
        truth.shown, truth.frames, _predicted(slit), truth.masks["walls"], strict=True
    ):
        flow, true_flow = (
            measures.escaped(np.vstack([shown, x]), walls) for x in (predicted, true)
        )
        errors.append(np.abs(flow - true_flow)[len(shown) :] / true_flow[-1])
    return np.array(errors)


def gas_in_walls(slit: GasAnswer) -> Floats:
    """The mean count of a wall block, which should be 0."""
    walls = slit.question.truth.masks["walls"][:, None]
    return np.abs(_predicted(slit)).mean(axis=(-2, -1), where=walls)


def smooth_error(slit: GasAnswer) -> Floats:
    """The smoothed frames' squared error, (runs,). Repeating the last frame shown scores 1."""
    true = slit.question.truth.frames.astype(float)
    error, error_if_still = (
        _mean_square(smoothed(frames - true)).sum(axis=1)
        for frames in (_predicted(slit), slit.question.frames[:, -1:])
    )
    return error / error_if_still


def letters_in_box(haze: GasAnswer) -> Floats:
    """The final frame's correlation with the word, inside the box round it, (runs,)."""
    masks = haze.question.truth.masks
    runs = zip(_predicted(haze)[:, -1], masks["letters"], masks["box"], strict=True)
    return np.array(
        [measures.correlation([frame[box]], [letters[box]]).values for frame, letters, box in runs]
    )


def letters_in_frame(haze: GasAnswer) -> Floats:
    """The final frame's correlation with the word, over all blocks, (runs,)."""
    letters = haze.question.truth.masks["letters"]
    return measures.correlation(_predicted(haze)[:, -1], letters).values
