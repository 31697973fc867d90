"""Slips in a user's pipeline, found by undoing each one and seeing whether the answer then fits.

An audit shows a model a *prompt*, the first frames of some episodes, and its *answer* is the frames
that it predicts. A *slip* is a mistake in handling them, such as saving them upside down, and a
*note* is the sentence that tells the user so. A *film* here is (episodes, frames, ...): the last
frame shown, and then those that follow. A frame may be a picture, or the places of its objects.
"""

from collections.abc import Mapping

import numpy as np

from wmlib.arrays import Floats

COMPARED = 3  # frames: so few that even a poor model is still near the truth
FAR_BETTER = 0.4  # an undone slip leaves at most this share of the misfit

UPSIDE_DOWN = "The answers seem to be upside down: the first row of a frame must be its top."
MIRRORED = "The answers seem to be mirrored, left for right."
TRANSPOSED = "The answers seem to be transposed: a frame's axes are its rows, and then its columns."
DOUBLED = "Every frame seems to be doubled: only every other one moves."
UNRELATED = (
    "The answers do not start where their prompts end. They may be for another seed's prompts, or"
    " in another order (as text sorts: 0, 1, 10, 11…). Or else the model ignores its prompt."
)
LATE = {
    delay: f"The answers seem to be {words} late: their frame {delay} shows the prompt's last."
    " Unless the model itself hesitates, leave out any frames that repeat the prompt."
    for delay, words in enumerate(("one frame", "two frames", "three frames"), 1)
}


def misfit(predicted: Floats, true: Floats) -> float:
    """The median episode's mean absolute error, over whatever can be read."""
    errors = np.abs(predicted - true).reshape(len(predicted), -1)
    readable = np.isfinite(errors)
    means = errors.sum(axis=1, where=readable) / readable.sum(axis=1).clip(1)
    return float(np.median(np.where(readable.any(axis=1), means, np.inf)))


def far_better(as_given: float, undone: Mapping[str, float]) -> list[str]:
    """The note with the least misfit, if that is far below the misfit of the answer as given."""
    note = min(undone, key=lambda note: undone[note])
    return [note] if undone[note] < FAR_BETTER * as_given else []


def find_slips(predicted: Floats, true: Floats, flipped: Mapping[str, Floats]) -> list[str]:
    """The note for the slip that explains an answer, if any.

    `flipped` maps the note for each kind of flip to `predicted` with that flip undone.
    """
    start = true[:, :COMPARED]
    undone = {note: misfit(film[:, 1:COMPARED], start[:, 1:]) for note, film in flipped.items()}
    undone |= {note: misfit(predicted[:, k : k + COMPARED], start) for k, note in LATE.items()}
    notes = far_better(misfit(predicted[:, :COMPARED], start), undone)
    if notes:
        return notes
    if _unrelated(predicted[:, 1], true[:, 1]):
        return [UNRELATED]
    # If each frame is doubled, every other move is far smaller than the rest. Compare the moves
    # into frames 2 and 4 with those into 3 and 5.
    into_even = misfit(predicted[:, 2:6:2], predicted[:, 1:5:2])
    into_odd = misfit(predicted[:, 3:7:2], predicted[:, 2:6:2])
    return [DOUBLED] if min(into_even, into_odd) < 0.3 * max(into_even, into_odd) < np.inf else []


def _unrelated(predicted: Floats, true: Floats) -> bool:
    """Whether these frames vary as true ones do, but are no nearer to the truth than to another."""
    if np.isnan(predicted).mean() > 0.1:  # too many lost objects to tell
        return False
    between_episodes = misfit(true, np.roll(true, 1, axis=0))
    # Both distances are then about as large as that between two true episodes.
    distances = misfit(predicted, true), misfit(predicted, np.roll(predicted, 1, axis=0))
    return all(0.6 * between_episodes < each < 1.5 * between_episodes for each in distances)
