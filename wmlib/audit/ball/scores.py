"""The scores of a ball model. book/reference/methods.md gives each one as a formula.

A ball bounces in a box above a paddle. Its colour shows its mass, and a heavier ball is slower.
A *prompt* shows a model the first frames of B episodes, and its *answer* is the frames that it
predicts, `steps` for each. The scores never see those frames, but only *readings* taken from
them: the ball's place and mass, the paddle's place, and two measures of the picture.

Lengths are in box widths, and times in frames. A true state is the ball's x, y, vx and vy, and the
paddle's x. A score is NaN where an object could not be read. Unless it says otherwise, 0 is ideal.
Arguments are named for their prompts, which `questions.py` describes.
"""

import numpy as np

from wmlib.arrays import Floats, Integers
from wmlib.audit.checks import Answer, Question
from wmlib.ball.world import box
from wmlib.ball.world.episodes import Episodes

BallAnswer = Answer[Episodes]
STALLED = 0.002  # box widths a frame. A slower ball counts as this fast, so that its log is finite


def last_shown(question: Question[Episodes]) -> Floats:
    """The true state in the prompt's last frame, (B, 5)."""
    return question.truth.states[:, -question.steps - 1]


def true_ball(answer: BallAnswer) -> Floats:
    """The true ball's place in each predicted frame, (B, steps, 2)."""
    return answer.question.truth.positions[:, -answer.question.steps :]


def free_flight(question: Question[Episodes], pace: Floats | float = 1.0) -> Floats:
    """Where the ball would be if it met nothing, at `pace` times its speed, (B, steps, 2)."""
    last = last_shown(question)
    velocity = last[:, box.VELOCITY] * np.reshape(pace, (-1, 1))
    times = np.arange(1, question.steps + 1)[:, None]
    return last[:, None, box.POSITION] + times * velocity[:, None]


def _length(vectors: Floats) -> Floats:
    return np.linalg.norm(vectors, axis=-1)


def _relative(errors: Floats, yardstick: Floats) -> Floats:
    """The lengths of errors (B, steps, 2), over the mean length of an episode's yardstick."""
    return _length(errors) / _length(yardstick).mean(axis=1, keepdims=True)


def pixel_error(answer: BallAnswer) -> Floats:
    """Each frame's distance from a clean drawing, (B, steps). A missing ball costs 1."""
    return answer.readings["pixel error"]


def worst_pixel_error(*answers: BallAnswer) -> Floats:
    """For each i, the worst frame in episode i of any of the prompts."""
    count = min(len(answer.question.frames) for answer in answers)
    return np.hstack([pixel_error(answer)[:count] for answer in answers]).max(axis=1)


def elongation(answer: BallAnswer) -> Floats:
    """The ball's length over its width, less 1, (B, steps). A trail makes it grow."""
    return answer.readings["elongation"]


def _straight_flight(answer: BallAnswer) -> tuple[Floats, Floats]:
    """Fit a straight flight at constant speed, to a ball that meets nothing.

    It gives that speed, and the track's distance from the fit as a speed too, each (B,).
    """
    track = answer.readings["ball"]
    times = np.arange(track.shape[1]) - (track.shape[1] - 1) / 2  # from the middle frame
    velocity = np.einsum("btd,t->bd", track, times) / (times @ times)
    fitted = track.mean(axis=1, keepdims=True) + times[:, None] * velocity[:, None]
    distances = _length(track - fitted)
    return _length(velocity), _length(distances) / _length(times)


def _speed_ratio(answer: BallAnswer) -> Floats:
    speed, _ = _straight_flight(answer)
    return speed / answer.question.truth.speed


def speed_ratios(*answers: BallAnswer) -> Floats:
    """The speed over the true speed, where 1 is ideal, for a sentence in the report.

    The columns are the mean of the prompts, and then each prompt's own, (B, 1 + prompts).
    """
    ratios = [_speed_ratio(answer) for answer in answers]
    return np.column_stack([np.mean(ratios, axis=0), *ratios])


def speed_error(*answers: BallAnswer) -> Floats:
    """The relative error in speed, as a mean of the prompts, (B,)."""
    return np.mean([np.abs(_speed_ratio(answer) - 1) for answer in answers], axis=0)


def wobble(*answers: BallAnswer) -> Floats:
    """How far the track strays from a straight flight, over a true flight's extent, (B,)."""
    return np.mean([_straight_flight(x)[1] / x.question.truth.speed for x in answers], axis=0)


def jump(*answers: BallAnswer) -> Floats:
    """The length of the ball's first move over the true one, (B,). 1 is ideal."""
    jumps = []
    for answer in answers:
        move = answer.readings["ball"][:, 0] - last_shown(answer.question)[:, box.POSITION]
        jumps.append(_length(move) / answer.question.truth.speed)
    return np.mean(jumps, axis=0)


def repaint_effect(light: BallAnswer, heavy: BallAnswer) -> Floats:
    """What a change of colour alone does to log speed, over what it should, (B, 1). 1 is ideal."""
    fast, slow = (_straight_flight(twin)[0].clip(STALLED) for twin in (light, heavy))
    true = np.log(light.question.truth.speed / heavy.question.truth.speed)
    return (np.log(fast / slow) / true)[:, None]


def repaint_error(light: BallAnswer, heavy: BallAnswer) -> Floats:
    """The relative error in the effect of a change of colour, (B,)."""
    return np.abs(repaint_effect(light, heavy)[:, 0] - 1)


def colour_error(answer: BallAnswer) -> Floats:
    """The error in the log of the mass that the ball's colour shows, (B, steps)."""
    return np.abs(np.log(answer.readings["mass"] / answer.question.truth.mass[:, None]))


def extra_pixel_error(unseen: BallAnswer, seen: BallAnswer) -> Floats:
    """The worst frame in a colour that training omits, less the worst in any seen colour, (B,)."""
    return pixel_error(unseen).max(axis=1) - pixel_error(seen).max()


def extra_paddle_error(unseen: BallAnswer, seen: BallAnswer) -> Floats:
    """The same for the paddle's error. `fmax` passes over a paddle that was lost."""
    return paddle_error(unseen).max(axis=1) - np.fmax.reduce(paddle_error(seen), axis=None)


def heading_error(flight: BallAnswer) -> Floats:
    """The distance from the true ball, (B, steps). A ball that stands still averages 1."""
    flown = true_ball(flight) - last_shown(flight.question)[:, None, box.POSITION]
    return _relative(flight.readings["ball"] - true_ball(flight), flown)


def bounce_error(wall: BallAnswer) -> Floats:
    """The distance from the true ball, (B, steps). One that flies through the wall averages 1."""
    true = true_ball(wall)
    return _relative(wall.readings["ball"] - true, free_flight(wall.question) - true)


def paddle_error(answer: BallAnswer) -> Floats:
    """The distance from the true paddle, in the moves that one action makes, (B, steps)."""
    true = answer.question.truth.states[:, -answer.question.steps :, box.PADDLE]
    return np.abs(answer.readings["paddle"] - true) / box.PADDLE_SPEED


def contact_error(hit: BallAnswer, miss: BallAnswer) -> Floats:
    """The error in what a hit does to the ball's path, (B, steps). No effect averages 1."""
    effect = true_ball(hit) - true_ball(miss)
    return _relative(hit.readings["ball"] - miss.readings["ball"] - effect, effect)


def sampled_contact_error(sampled: BallAnswer, hit: BallAnswer, miss: BallAnswer) -> Floats:
    """The distance from the true ball after a hit, in the unit of `contact_error`.

    The model draws this future at random, so there is no second one to subtract from it.
    """
    errors = sampled.readings["ball"][:, : hit.question.steps] - true_ball(hit)
    return _relative(errors, true_ball(hit) - true_ball(miss))


def speed_drift(answer: BallAnswer) -> Floats:
    """The relative error in speed, (B, steps), which is negative for a slow ball.

    Speed is taken over two frames, so that a ball that hops to and fro on the spot has none.
    """
    truth = answer.question.truth
    shown = truth.positions[:, : -answer.question.steps]
    track = np.hstack([shown[:, -2:], answer.readings["ball"]])
    return _length(track[:, 2:] - track[:, :-2]) / 2 / truth.speed[:, None] - 1


def worst_third(errors: Floats, axis: int) -> Floats:
    """The largest absolute median among the thirds of `axis`. A median ignores the bounces."""
    medians = [np.median(third, axis=axis) for third in np.array_split(errors, 3, axis=axis)]
    return np.abs(medians).max(axis=0)


def mean_absolute(errors: Floats, axis: int) -> Floats:
    return np.abs(errors).mean(axis=axis)


def last_speed_ratio(answer: BallAnswer) -> Floats:
    """The speed over the true speed in the last third of the frames, (B, 1). 1 is ideal."""
    last_third = np.array_split(speed_drift(answer), 3, axis=1)[-1]
    return 1 + np.median(last_third, axis=1, keepdims=True)


def still_near(answer: BallAnswer) -> Integers:
    """1 until the ball is first a radius from the true one, or cannot be read, and then 0."""
    return np.cumprod(_length(answer.readings["ball"] - true_ball(answer)) <= box.RADIUS, axis=1)
