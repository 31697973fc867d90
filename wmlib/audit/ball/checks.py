"""The audit's ten checks of a ball model. The thresholds were fixed from the references alone."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from wmlib.arrays import Array, Floats
from wmlib.audit.ball import answers
from wmlib.audit.ball.questions import CONTACTS, WALLS, questions
from wmlib.audit.checks import Check, Exam, Question, Readings
from wmlib.ball.measures.baselines import Frozen, NearestCase, Simulator
from wmlib.ball.measures.causal import STALLED
from wmlib.ball.world import box
from wmlib.ball.world.episodes import EPISODES, split

Answered = tuple[Question, Readings]
WOBBLE = 0.1  # of a straight flight's own length, which a video codec may add
BLEMISHED = 0.45  # a frame's error, as a share of the ball itself. H.264 adds up to 0.4


def _true(question: Question) -> Floats:
    """The true states at the dreamed steps, (B, steps, 5)."""
    return question.truth.states[:, -question.steps :]


def _capped(errors: Floats, most: float = 1.0) -> Floats:
    return np.nan_to_num(errors, nan=most, posinf=most).clip(max=most)  # NaN: the ball was lost


def _length(vectors: Floats) -> Floats:
    return np.linalg.norm(vectors, axis=-1)


def _worst(*errors: Floats) -> Floats:
    """Episode by episode, as far as the shortest list goes."""
    count = min(map(len, errors))
    return np.max([x[:count] for x in errors], axis=0)


def _picture(*answered: Answered) -> Floats:
    return _worst(*(found["picture"].max(axis=1) for _, found in answered))


def _flight(answered: Answered) -> tuple[Floats, Floats]:
    """The speed of the best straight flight over the true one, and how the track strays."""
    question, found = answered
    track, times = found["ball"], np.arange(question.steps) - (question.steps - 1) / 2
    velocity = np.einsum("btd,t->bd", track, times) / (times @ times)
    strays = track - track.mean(axis=1, keepdims=True) - times[:, None] * velocity[:, None]
    wobble = np.sqrt((strays**2).sum(axis=(1, 2)) / (times @ times)) / question.truth.speed
    start = _length(track[:, 0] - question.truth.positions[:, 0]) / question.truth.speed
    return _length(velocity) / question.truth.speed, (wobble - WOBBLE).clip(0) + (start - 2).clip(0)


def _speed(*answered: Answered) -> Floats:
    errors = [np.abs(ratio - 1) + strays for ratio, strays in map(_flight, answered)]
    return _capped(np.max(errors, axis=0))


def _unseen(band: Answered, seen: Answered) -> Floats:
    """A coat that turns into a known one, or that upsets the paddle, is no success."""
    coat = np.abs(np.log(np.median(band[1]["mass"], axis=1) / band[0].truth.mass))
    # A fault that it has in known coats too is for another check to name.
    blemish = _picture(band) - max(BLEMISHED, _picture(seen).max())
    deafness = (_actions(band) - _actions(seen).max()) / 10
    return _capped(_worst(_speed(band), 0.7 * coat, blemish, deafness))


def _repaint(light: Answered, heavy: Answered) -> Floats:
    speeds = ((_flight(twin)[0] * twin[0].truth.speed).clip(STALLED) for twin in (light, heavy))
    slope = np.log(next(speeds) / next(speeds)) / np.log(heavy[0].truth.mass / light[0].truth.mass)
    return _capped(np.abs(slope - 1))


def _heading(flight: Answered) -> Floats:
    question, found = flight
    travelled = question.truth.speed * np.arange(question.steps + 1).sum()
    return _capped(_length(found["ball"] - _true(question)[..., :2]).sum(axis=1) / travelled)


def _walls(wall: Answered) -> Floats:
    question, found = wall
    last, true = question.truth.states[:, -question.steps - 1, None], _true(question)[..., :2]
    through = (
        last[..., :2] + np.arange(1, question.steps + 1)[:, None] * last[..., box.VX : box.PADDLE]
    )
    errors = _length(found["ball"] - true).sum(axis=1) / _length(through - true).sum(axis=1)
    return _capped(errors)


def _actions(*answered: Answered) -> Floats:
    errors = (np.abs(found["paddle"] - _true(x)[..., box.PADDLE]) for x, found in answered)
    return _capped(_worst(*(x[:, :12].max(axis=1) for x in errors)) / box.PADDLE_SPEED, 5)


def _contact(hit: Answered, miss: Answered, sampled: Answered) -> Floats:
    """The sampled dream is of the hit. It has no twin to cancel its drift, so counts half."""
    true, dreamed = (_true(hit[0]) - _true(miss[0]))[..., :2], hit[1]["ball"] - miss[1]["ball"]
    strayed = sampled[1]["ball"][:, : hit[0].steps] - _true(hit[0])[..., :2]
    errors = _worst(*(_length(x).sum(axis=1) for x in (dreamed - true, strayed / 2)))
    return _capped(errors / _length(true).sum(axis=1), 2)


def _persistence(*answered: Answered) -> Floats:
    return _worst(*(_drift(*each) for each in answered))


def _drift(question: Question, found: Readings) -> Floats:
    strides = _length(found["ball"][:, 2:] - found["ball"][:, :-2]) / 2  # two steps expose hopping
    speeds = np.stack([np.median(x, axis=1) for x in np.array_split(strides, 3, axis=1)], axis=1)
    colours = np.abs(np.log(found["mass"] / question.truth.mass[:, None]))
    errors = [
        np.abs(speeds / question.truth.speed[:, None] - 1).max(axis=1),
        np.max([x.mean(axis=1) for x in np.array_split(colours, 3, axis=1)], axis=0),
        (found["picture"] > 1.5 * BLEMISHED).mean(axis=1),
    ]
    return _capped(np.max(errors, axis=0))


def _horizon(long: Answered) -> Floats:
    near = _length(long[1]["ball"] - _true(long[0])[..., :2]) <= box.RADIUS
    near &= np.abs(long[1]["paddle"] - _true(long[0])[..., box.PADDLE]) <= box.PADDLE_WIDTH / 2
    return np.cumprod(near, axis=1).sum(axis=1).astype(float)


# fmt: off
CHECKS = (
    Check("picture",
          "One ball and one paddle, of the right shape, size and colours, on a clean background?",
          "draw the scene cleanly", "the worst frame's error, as a share of the ball itself",
          ("long", "light", "heavy", "wall", "paddle", "hit"), _picture, "≤", BLEMISHED),
    Check("speed", "From one frame, is the speed right for the colour?",
          "read speed from colour", "the relative error in speed, plus any jump or wobble",
          ("light", "heavy"), _speed, "≤", 0.1),
    Check("repaint", "Does a new coat change the speed by the right amount?",
          "answer a repaint", "the error in the slope of log speed on log mass",
          ("light", "heavy"), _repaint, "≤", 0.1),
    Check("unseen", "Is the speed right for colours that no training set holds?",
          "carry the law to unseen colours", "the relative error in speed, or else in coat",
          ("band", "light"), _unseen, "≤", 0.05),
    Check("heading", "Does the ball carry on as it was going, with no lag?",
          "keep the ball's heading", "the error in place, as a share of the distance flown",
          ("flight",), _heading, "≤", 0.1),
    Check("walls", "Does it bounce off a wall, at the right place and angle?",
          "bounce off walls", "the worst error of five kinds of bounce, where flying through is 1",
          ("wall",), _walls, "≤", 0.2, grouped=WALLS),
    Check("actions", "Do other actions move the paddle as they should?",
          "obey the actions", "the paddle's largest error, in moves",
          ("paddle", "sampled"), _actions, "≤", 0.5),
    Check("contact",
          "In twins where the paddle hits or misses, does the ball's path differ as it should?",
          "play a contact", "the worse error of a face and a corner, where no difference is 1",
          ("hit", "miss", "sampled"), _contact, "≤", 0.2, grouped=CONTACTS),
    Check("persistence", "Do colour and speed last, also in sampled dreams?",
          "keep colour and speed", "the largest relative drift over 48 frames or more",
          ("sampled", "long"), _persistence, "≤", 0.1),
    Check("horizon", "How long does it stay with the truth?",
          "stay with the truth for long", "frames, of 64, until ball or paddle is a radius off",
          ("long",), _horizon, "≥", 48),
)
# fmt: on


def _training(
    name: str, seed: int, size: int
) -> dict[str, tuple[tuple[int, ...], Iterable[Array]]]:
    episodes = split("train", seed=seed, scale=size / EPISODES)
    shape = (*episodes.states.shape[:2], box.SIZE, box.SIZE, 3)
    return {
        "frames": (shape, episodes.footage().films()),
        "actions": (episodes.actions.shape, episodes.actions),
    }


def _references(seed: int) -> dict[str, Callable[[Question, slice], Array]]:
    def asked(model: Any) -> Callable[..., Array]:
        return lambda question, part: model.dream(question.frames[part], question.actions[part])

    copying = NearestCase(split("train", seed=seed))
    return {
        "the simulator": asked(Simulator()),
        "standing still": asked(Frozen()),
        "copying": asked(copying),
    }


EXAM = Exam(
    world="ball",
    methods=("dream",),
    checks=CHECKS,
    questions=questions,
    training=_training,
    training_size=EPISODES,
    trained_on={
        "plain": "episodes of 200 steps, with masses from 0.5 to 2 but none from 0.85 to 1.2"
    },
    clean=answers.clean,
    read=answers.read,
    diagnose=answers.diagnose,
    references=_references,
    true_film=lambda question, n: question.truth.take(n).frames(question.frames.shape[1])[0],
)
