"""The audit's prompts for the gas, and the best answers that we can give from the same frames.

A frame counts the gas's particles in each of 32 x 32 squares, called blocks. A prompt is a set of B
runs, whose first K frames a model is shown. "The law" is the gas's true rule.

- "fresh" has new blobs of gas that start at rest, and "moving" begins in the middle of such a film.
- "words" has gas in the shape of a word, and "slit" a dense room that empties through a gap.
- "whole" and "holed" differ only in a disk of gas that is taken out of the last frame shown.
- "haze" is a word's film played backward, from the haze that the word became.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wmlib.arrays import Booleans
from wmlib.audit.checks import Question
from wmlib.lattice import scenarios
from wmlib.lattice.measures.inference import expected_film, infer_start
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.camera import STEPS_PER_FRAME, film
from wmlib.lattice.world.gas import evolve
from wmlib.lattice.world.scene import disk
from wmlib.lattice.world.settings import Filming

SIDE = 32  # blocks
FEWEST = 8  # runs in any prompt
HOLE_AT = 5  # the frame that shows the hole
AFTER_HOLE = 21  # frames, from that one on
LAST = 29  # a film's last frame


def by_law(shown: Frames, steps: int, law: Inferred | None = None) -> Frames:
    """The law's mean of the `steps` frames that follow `shown`, with all that it can infer."""
    law = law or Inferred()
    rng = np.random.default_rng(0)  # `step` takes one, but this model draws nothing
    predicted = np.empty((len(shown), steps, SIDE, SIDE), np.float32)
    for run, frames in zip(predicted, shown, strict=True):  # one run at a time stays in the cache
        state = law.watch(frames[None])
        for frame in run:
            state = law.step(state, rng)[0]
            frame[:] = law.picture(state)[0]
    return predicted


def by_law_backward(shown: Frames) -> Frames:
    """The law's mean of the frames before a film's last two, which are `shown` in reverse."""
    starts = infer_start(shown[:, ::-1], LAST)
    return np.stack([expected_film(start, LAST - 2)[::-1] for start in starts])


@dataclass(eq=False)
class Future:
    """What followed the frames that a prompt shows."""

    shown: Frames  # (B, K, h, w)
    frames: Frames  # (B, steps, h, w)
    backward: bool
    masks: dict[str, Booleans] = field(default_factory=dict)  # each (B, h, w)

    @cached_property
    def best(self) -> Frames:
        """The law's answer, with inference from the frames shown."""
        if self.backward:
            return by_law_backward(self.shown)
        return by_law(self.shown, self.frames.shape[1])


def _question(
    name: str, films: Frames, shown: int = 2, backward: bool = False, **masks: Booleans
) -> Question[Future]:
    """Split true films (B, frames, h, w) into the `shown` first frames, and their future."""
    given = np.ascontiguousarray(films[:, :shown])
    future = Future(given, films[:, shown:], backward, masks)
    return Question(name, given, films.shape[1] - shown, future)


def _words(
    settings: Filming, stream: str, count: int, frames: int
) -> tuple[Frames, Booleans, Booleans]:
    """Films of random words, turned and moved at random, with each one's box and its letters."""
    films = []
    boxes = np.zeros((count, SIDE, SIDE), bool)
    letters = np.zeros_like(boxes)
    for n in range(count):
        rng = settings.stream(stream, n)
        scene = scenarios.any_word(settings, int(rng.integers(2**40)))
        box, mask = scenarios.word_box(settings, scene.text)
        boxes[n][box] = True
        letters[n][box] = mask
        shift = rng.integers(SIDE, size=2)
        turns = int(rng.integers(4))
        boxes[n] = scenarios.moved(boxes[n], shift, turns)
        letters[n] = scenarios.moved(letters[n], shift, turns)
        films.append([scenarios.moved(x, shift, turns) for x in film(scene.states[0], frames)])
    return np.array(films), boxes, letters


def _whole_and_holed(settings: Filming, count: int) -> tuple[Frames, Frames]:
    """Twin films. The second loses a disk of gas, near its densest block so that it matters."""
    states = scenarios.blob_states(settings, "audit hole", count)
    whole = film(states, HOLE_AT + AFTER_HOLE)
    holed = whole.copy()
    rng = settings.stream("audit holes")
    for run, state in zip(holed, states, strict=True):
        # In blocks: up to 2 from the densest along each axis, with a radius of 3 to 5.
        centre = np.unravel_index(run[HOLE_AT].argmax(), (SIDE, SIDE)) + rng.uniform(-2, 2, 2)
        hole = scenarios.on_sites(disk(SIDE, centre, rng.uniform(3, 5)), settings)
        run[HOLE_AT:] = film(evolve(state, STEPS_PER_FRAME * HOLE_AT) & ~hole, AFTER_HOLE)
    return whole, holed


def questions(seed: int, episodes: int) -> dict[str, Question[Future]]:
    """Every prompt, by name. A frame has a thousand blocks, so a share of `episodes` is enough."""
    settings = Filming(seed=seed)
    many, some, few = (max(FEWEST, episodes // share) for share in (5, 10, 25))
    fresh = film(scenarios.blob_states(settings, "audit fresh", many))
    others = film(scenarios.blob_states(settings, "audit moving", many))
    # Twelve frames of each, which begin at any frame from 8 to 14.
    starts = settings.stream("audit starts").integers(8, 15, size=many)
    moving = np.stack([run[start : start + 12] for run, start in zip(others, starts, strict=True)])
    whole, holed = _whole_and_holed(settings, some)
    # Numbers from a million up keep these scenes apart from those that the book shows.
    slits = [scenarios.any_slit(settings, 10**6 + n) for n in range(some)]
    walls = np.stack([np.asarray(scene.walls)[::4, ::4] for scene in slits])  # by block
    past, boxes, letters = _words(settings, "audit past", few, LAST + 1)
    asked = (
        _question("fresh", fresh),
        _question("moving", moving),
        _question("words", _words(settings, "audit words", some, frames=14)[0]),
        _question("whole", whole, shown=HOLE_AT + 1),
        _question("holed", holed, shown=HOLE_AT + 1),
        _question("slit", np.concatenate([scene.truth for scene in slits]), shown=4, walls=walls),
        _question("haze", past[:, ::-1], backward=True, box=boxes, letters=letters),
    )
    return {question.name: question for question in asked}
