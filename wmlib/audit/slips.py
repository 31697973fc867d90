"""Slips in a reader's pipeline, found by undoing each one and seeing whether the answer then fits.

A slip is a mistake in handling the frames, such as saving them upside down. `made` is a model's
film and `true` the real one. A film here is (episodes, frames, ...): the last frame that the model
was shown, and then those that follow. A frame may be a picture, or the places of the objects in it.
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


def misfit(made: Floats, true: Floats) -> float:
    """The median episode's mean absolute error, over whatever can be read."""
    errors = np.abs(made - true).reshape(len(made), -1)
    readable = np.isfinite(errors)
    means = errors.sum(axis=1, where=readable) / readable.sum(axis=1).clip(1)
    return float(np.median(np.where(readable.any(axis=1), means, np.inf)))


def far_better(as_given: float, undone: Mapping[str, float]) -> list[str]:
    """The note with the least misfit, if that is far below the misfit of the answer as given."""
    note = min(undone, key=lambda note: undone[note])
    return [note] if undone[note] < FAR_BETTER * as_given else []


def find_slips(made: Floats, true: Floats, turned: Mapping[str, Floats]) -> list[str]:
    """The slip that explains an answer, if any. `turned` is `made` with each note's flip undone."""
    start = true[:, :COMPARED]
    undone = {note: misfit(film[:, 1:COMPARED], start[:, 1:]) for note, film in turned.items()}
    undone |= {note: misfit(made[:, k : k + COMPARED], start) for k, note in LATE.items()}
    if notes := far_better(misfit(made[:, :COMPARED], start), undone):
        return notes
    if _unrelated(made[:, 1], true[:, 1]):
        return [UNRELATED]
    # If each frame is doubled, every other move is far smaller than the rest.
    into_even = misfit(made[:, 2:6:2], made[:, 1:5:2])
    into_odd = misfit(made[:, 3:7:2], made[:, 2:6:2])
    return [DOUBLED] if min(into_even, into_odd) < 0.3 * max(into_even, into_odd) < np.inf else []


def _unrelated(made: Floats, true: Floats) -> bool:
    """Whether these frames vary as true ones do, but are as far from their own as from any."""
    if np.isnan(made).mean() > 0.1:
        return False
    between_episodes = misfit(true, np.roll(true, 1, axis=0))
    distances = misfit(made, true), misfit(made, np.roll(made, 1, axis=0))
    return all(0.6 * between_episodes < each < 1.5 * between_episodes for each in distances)
