"""Notes on a ball model's answer: a likely slip in the pipeline, or a likely leak.

An audit shows a model a *prompt*, the first frames of some episodes with the paddle's actions. Its
*answer* is the frames that it predicts, from which the ball's and the paddle's places are read. A
*slip* is a mistake in handling frames or actions, which spoils a good model's score. A *leak* means
that the model knows something that its prompt does not show. A *note* tells the user of either.
"""

import numpy as np

from wmlib.arrays import Integers
from wmlib.audit import slips
from wmlib.audit.ball.scores import BallAnswer, last_shown
from wmlib.ball.world import box
from wmlib.ball.world.box import Frames

PLACES = [box.X, box.Y, box.PADDLE]  # the columns of a state that a frame shows
ACTIONS = "The paddle follows the actions {}. Action t must lead from frame t to frame t + 1."
SWAPPED = "The paddle has left and right swapped. Actions 0, 1 and 2 are left, stay and right."


def diagnose(answer: BallAnswer) -> list[str]:
    """At most one note, since one slip often brings the symptoms of others."""
    question = answer.question
    if answer.first is not None:
        shown = question.frames[: len(answer.first), -1]
        notes = _colour_slips(answer.first[:, 0], shown)
        if notes:
            return notes
    # Both are (episodes, 1 + steps, 3), and start with the last frame shown.
    true = question.truth.states[:, -question.steps - 1 :, PLACES]
    places = np.dstack([answer.readings["ball"], answer.readings["paddle"]])
    predicted = np.hstack([true[:, :1], places])
    x, y, paddle = np.moveaxis(predicted, -1, 0)
    flipped = {
        slips.UPSIDE_DOWN: np.dstack([x, 1 - y, paddle]),
        slips.MIRRORED: np.dstack([1 - x, y, 1 - paddle]),
        slips.TRANSPOSED: np.dstack([1 - y, 1 - x, paddle]),
    }
    notes = slips.find_slips(predicted, true, flipped)
    if notes:
        return notes
    return _action_slips(answer) if question.frames.shape[1] > 1 else _leaked_heading(answer)


def _colour_slips(predicted: Frames, shown: Frames) -> list[str]:
    """Compare the first predicted frames with the last shown. In uint8, 255 x equals -x."""
    given, swapped, wrapped = (
        np.abs(frames - shown.astype(float)).mean()
        for frames in (predicted, predicted[..., ::-1], -predicted)
    )
    # A slip is named only if undoing it clearly lessens the error.
    if wrapped < given / 2:
        return ["The colours are inverted: uint8 frames were probably multiplied by 255."]
    if swapped < given / 1.3:
        return ["Red and blue seem to be swapped: the frames are probably BGR, and must be RGB."]
    return []


def _action_slips(answer: BallAnswer) -> list[str]:
    """Compare the paddle with the one that shifted or swapped actions would give."""
    question = answer.question
    actions = question.truth.actions
    first = question.frames.shape[1] - 1  # the action that leads to the first predicted frame
    steps = min(question.steps - 1, 12)  # few enough that a good paddle has not drifted

    def misfit(plan: Integers) -> float:
        start = last_shown(question).copy()
        states, _, _ = box.run(start, question.truth.mass, plan[:, :steps].copy())
        return slips.misfit(answer.readings["paddle"][:, :steps], states[:, 1:, box.PADDLE])

    undone = {
        ACTIONS.format("one step late"): misfit(actions[:, first - 1 :]),
        ACTIONS.format("one step early"): misfit(actions[:, first + 1 :]),
        SWAPPED: misfit(box.RIGHT - actions[:, first:]),
    }
    return slips.far_better(misfit(actions[:, first:]), undone)


def _leaked_heading(answer: BallAnswer) -> list[str]:
    """A note if the ball takes its true direction, which a prompt of one frame does not show."""
    velocity = answer.question.truth.velocities[:, 0]
    move = np.diff(answer.readings["ball"], axis=1).mean(axis=1)
    along = (move * velocity).sum(axis=1) / (velocity**2).sum(axis=1)
    if np.nan_to_num(along).clip(-1, 1).mean() > 0.7:  # guessing gives 0, and the truth 1
        return ["A likely leak: it knows a heading that one frame does not show."]
    return []
