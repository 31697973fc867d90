"""The audit's prompts for the gas, and the best answers that we can give from the same frames."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wmlib.arrays import Array, Booleans
from wmlib.audit.checks import Question
from wmlib.lattice import scenarios
from wmlib.lattice.measures.inference import expected_film, infer_start
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.camera import film
from wmlib.lattice.world.gas import evolve
from wmlib.lattice.world.scene import disk
from wmlib.lattice.world.settings import Filming

FEWEST = 8  # runs in any prompt
HOLE_AT = 5  # the frame that shows the hole
LAST = 29


@dataclass(eq=False)
class Truth:
    """What followed a prompt's `shown` frames."""

    shown: Frames  # (B, K, h, w)
    frames: Frames  # (B, steps, h, w)
    masks: dict[str, Booleans] = field(default_factory=dict)  # each (B, h, w)

    @cached_property
    def best(self) -> Frames:
        """The law's answer, with inference from the frames shown."""
        if "letters" in self.masks:
            starts = infer_start(self.shown[:, ::-1], LAST)
            return np.stack([expected_film(start, LAST - 2)[::-1] for start in starts])
        law, rng = Inferred(), np.random.default_rng(0)
        made = np.empty(self.frames.shape, np.float32)
        for run, shown in zip(made, self.shown, strict=True):  # one at a time stays in the cache
            state = law.watch(shown[None])
            for frame in run:
                state = law.step(state, rng)[0]
                frame[:] = law.picture(state)[0]
        return made


def _words(
    settings: Filming, name: str, count: int, frames: int
) -> tuple[Frames, Booleans, Booleans]:
    """Films of random words, turned and moved at random, with each one's box and its letters."""
    films, boxes, letters = [], np.zeros((count, 32, 32), bool), np.zeros((count, 32, 32), bool)
    for n in range(count):
        rng = settings.stream(name, n)
        scene = scenarios.any_word(settings, int(rng.integers(2**40)))
        box, mask = scenarios.word_box(settings, scene.text)
        boxes[n][box], letters[n][box] = True, mask
        shift, turns = rng.integers(32, size=2), int(rng.integers(4))
        boxes[n], letters[n] = (scenarios.moved(x[n], shift, turns) for x in (boxes, letters))
        films.append(
            [scenarios.moved(frame, shift, turns) for frame in film(scene.states[0], frames)]
        )
    return np.array(films), boxes, letters


def questions(seed: int, episodes: int) -> dict[str, Question]:
    """A run holds a thousand blocks, so a fifth of the `episodes` or fewer is enough."""
    settings, asked = Filming(seed=seed), {}
    many, some, few = (max(FEWEST, episodes // share) for share in (5, 10, 25))

    def ask(name: str, films: Frames, shown: int = 2, **masks: Booleans) -> None:
        given = np.ascontiguousarray(films[:, :shown])
        asked[name] = Question(
            name, given, films.shape[1] - shown, Truth(given, films[:, shown:], masks)
        )

    def blobs(name: str, count: int) -> Array:
        return scenarios.blob_states(settings, f"audit {name}", count)

    ask("fresh", film(blobs("fresh", many)))
    firsts = settings.stream("audit starts").integers(8, 15, size=many)
    ask(
        "moving",
        np.stack([x[t : t + 12] for x, t in zip(film(blobs("moving", many)), firsts, strict=True)]),
    )
    ask("words", _words(settings, "audit words", some, 14)[0])

    plain = film(states := blobs("hole", some), HOLE_AT + 21)
    holed, rng = plain.copy(), settings.stream("audit holes")
    for run, state in zip(holed, states, strict=True):  # near the densest block, so that it matters
        centre = np.unravel_index(run[HOLE_AT].argmax(), (32, 32)) + rng.uniform(-2, 2, 2)
        hole = scenarios.on_sites(disk(32, centre, rng.uniform(3, 5)), settings)
        run[HOLE_AT:] = film(evolve(state, 2 * HOLE_AT) & ~hole, 21)
    ask("whole", plain, HOLE_AT + 1)
    ask("holed", holed, HOLE_AT + 1)

    slits = [scenarios.any_slit(settings, 10**6 + n) for n in range(some)]
    walls = np.stack([np.asarray(scene.walls)[::4, ::4] for scene in slits])
    ask("slit", np.concatenate([scene.truth for scene in slits]), 4, walls=walls)
    films, boxes, letters = _words(settings, "audit past", few, LAST + 1)
    ask("haze", films[:, ::-1], box=boxes, letters=letters)
    return asked
