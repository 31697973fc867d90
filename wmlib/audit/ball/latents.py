"""Auditing a ball model that draws nothing, by reading the objects off its latents.

Such a model has `encode`, which turns each frame into a vector called a latent, and `imagine`,
which predicts the latents that follow. A read-out is fitted to the latents of true frames, and
gives the checks the readings that pixels otherwise would. The true future is encoded and read in
the same way. That is the ceiling: what a perfect predictor would score with this encoder.

In shapes, B counts episodes and T frames.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import clarkson_woodruff_transform

from wmlib.arrays import Array, Floats
from wmlib.audit.ball.read_out import ReadOut
from wmlib.audit.calling import Batch
from wmlib.audit.checks import Answer, Question, Readings
from wmlib.audit.scoring import KEPT
from wmlib.audit.sources import RunningModel
from wmlib.audit.worlds import AuditSettings
from wmlib.ball.world import box
from wmlib.ball.world.episodes import Episodes, render, simulate
from wmlib.errors import InputError

CLIPS = 6000  # short runs of frames that the read-out learns from, with the training set's masses
LEAD_IN = 40  # steps before each clip, since no episode starts with the ball near the floor
CLIP_STEPS = 3  # clips and not single frames, since a latent may depend on earlier frames too
MOST_FEATURES = 256  # a longer latent is projected at random to this many numbers
TARGETS = ("the ball's x", "the ball's y", "the paddle's place", "the ball's colour")
LEAST_EXPLAINED = 0.5  # of a target's variance, or the latents do not show it
COLLAPSED = (
    "The encoder seems to have collapsed: the read-out finds neither the ball, its colour nor the"
    " paddle in the latents of true frames."
)
BLIND = (
    "The read-out cannot find {} in the latents of true frames. A check that depends on that says"
    " more about the encoder than about the predictor."
)


def _targets(clips: Episodes) -> Floats:
    """The TARGETS in each frame, (B, T, 4). The colour is given as the log of the mass."""
    places = clips.states[..., [box.X, box.Y, box.PADDLE]]
    return np.dstack([places, np.log(clips.mass)[:, None].repeat(places.shape[1], axis=1)])


def _features(latents: Array) -> Floats:
    """Latents (B, T, ...) as rows (B T, D), where D is at most MOST_FEATURES."""
    rows = latents.reshape(-1, latents[0, 0].size)
    if rows.shape[1] > MOST_FEATURES:
        rows = clarkson_woodruff_transform(rows.T, MOST_FEATURES, rng=0).T
    return rows.astype(float)


class LatentReadings(Readings):
    """Readings that tell a user's own check when it asks for one that latents cannot give."""

    def __missing__(self, key: str) -> Array:
        raise InputError(f"Latents give no reading {key!r}. Such a check needs `pixels=True`.")


class LatentReader:
    """A model, and the read-out that has been fitted to its encoder."""

    def __init__(self, model: RunningModel, settings: AuditSettings) -> None:
        self.model = model
        episodes = simulate(CLIPS, LEAD_IN + CLIP_STEPS, seed=settings.seed, stream="read-out")
        clips = episodes.window(LEAD_IN, CLIP_STEPS)
        parts = []
        for start in range(0, CLIPS, settings.batch):
            frames = clips.take(slice(start, start + settings.batch)).frames()
            parts.append(_features(model.encode(frames, settings.seed + start)))
        features = np.vstack(parts)
        targets = _targets(clips).reshape(len(features), -1)
        self.read_out = ReadOut(features, targets, settings.seed)

        missing = np.array(TARGETS)[self.read_out.explained < LEAST_EXPLAINED]
        self.notes = []
        if len(missing) == len(TARGETS):
            self.notes.append(COLLAPSED)
        elif len(missing):
            self.notes.append(BLIND.format(" or ".join(missing)))

    def _read(self, features: list[Floats], question: Question[Episodes]) -> Readings:
        """The ball's place, the paddle's and the mass, in each predicted frame of a prompt."""
        found = self.read_out(np.vstack(features)).reshape(-1, question.steps, len(TARGETS))
        # As in a frame, nothing lies outside the box, and no mass is beyond those with a colour.
        found = np.nan_to_num(found)  # a diverging latent can overflow the network
        x, y, paddle = np.moveaxis(found[..., :3].clip(0, 1), -1, 0)
        mass = np.exp(found[..., 3].clip(-1, 1)).clip(*box.PAINTABLE)
        return LatentReadings(ball=np.dstack([x, y]), paddle=paddle, mass=mass)

    def answer(self, question: Question[Episodes], batches: Iterable[Batch]) -> Answer[Episodes]:
        """What the model imagines, with its ceiling. Its film is a drawing of the readings."""
        imagined = []
        true = []
        for batch in batches:
            imagined.append(_features(self.model.imagine(batch)))
            films = question.truth.take(batch.episodes).frames()
            true.append(_features(self.model.encode(films, batch.seed)[:, -question.steps :]))
        readings = self._read(imagined, question)
        ball = readings["ball"][:KEPT]
        states = np.dstack([ball, np.zeros_like(ball), readings["paddle"][:KEPT]])  # no velocity
        film = render(states, readings["mass"][:KEPT])
        ceiling = Answer(question, self._read(true, question))
        return Answer(question, readings, film, self.notes, ceiling)
