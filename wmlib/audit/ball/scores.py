"""The ball's scores, as the methods page defines them. They see readings, and never pixels.

Each gives (episodes,) or (episodes, steps), and NaN where an object was lost. Lengths are in box
widths, and times in frames.
"""

import numpy as np

from wmlib.arrays import Floats, Integers
from wmlib.audit.checks import Answer, Question
from wmlib.ball.world import box
from wmlib.ball.world.episodes import Episodes

BallAnswer = Answer[Episodes]
STALLED = 0.002  # a slower ball counts as this fast, so that its speed has a logarithm


def last_shown(question: Question[Episodes]) -> Floats:
    """The true state in the prompt's last frame, (B, 5)."""
    return question.truth.states[:, -question.steps - 1]


def true_ball(answer: BallAnswer) -> Floats:
    """The true ball's place in each predicted frame, (B, steps, 2)."""
    return answer.question.truth.positions[:, -answer.question.steps :]


def free_flight(question: Question[Episodes], pace: Floats | float = 1.0) -> Floats:
    """Where the ball would be if it met nothing, at `pace` times its speed, (B, steps, 2)."""
    last = last_shown(question)
    velocity = last[:, box.VX : box.PADDLE] * np.reshape(pace, (-1, 1))
    times = np.arange(1, question.steps + 1)[:, None]
    return last[:, None, : box.VX] + times * velocity[:, None]


def _length(vectors: Floats) -> Floats:
    return np.linalg.norm(vectors, axis=-1)


def _relative(errors: Floats, yardstick: Floats) -> Floats:
    """The lengths of errors (B, steps, 2), over the mean length of an episode's yardstick."""
    return _length(errors) / _length(yardstick).mean(axis=1, keepdims=True)


def picture(answer: BallAnswer) -> Floats:
    return answer.readings["picture"]


def worst_picture(*answers: BallAnswer) -> Floats:
    """The worst frame of the first episodes of all the prompts, of the second ones, and so on."""
    count = min(len(answer.question.frames) for answer in answers)
    return np.hstack([picture(answer)[:count] for answer in answers]).max(axis=1)


def stretch(answer: BallAnswer) -> Floats:
    return answer.readings["stretch"]


def _straight_flight(answer: BallAnswer) -> tuple[Floats, Floats]:
    """The least-squares straight flight's speed, and the track's distance from that flight."""
    track = answer.readings["ball"]
    times = np.arange(track.shape[1]) - (track.shape[1] - 1) / 2
    velocity = np.einsum("btd,t->bd", track, times) / (times @ times)
    fitted = track.mean(axis=1, keepdims=True) + times[:, None] * velocity[:, None]
    return _length(velocity), _length(_length(track - fitted)) / _length(times)


def speed_ratios(*answers: BallAnswer) -> Floats:
    """The speed over the true speed: the mean of the prompts, and then each one's own."""
    ratios = [_straight_flight(x)[0] / x.question.truth.speed for x in answers]
    return np.column_stack([np.mean(ratios, axis=0), *ratios])


def speed_error(*answers: BallAnswer) -> Floats:
    return np.abs(speed_ratios(*answers)[:, 1:] - 1).mean(axis=1)


def wobble(*answers: BallAnswer) -> Floats:
    return np.mean([_straight_flight(x)[1] / x.question.truth.speed for x in answers], axis=0)


def jump(*answers: BallAnswer) -> Floats:
    jumps = [
        _length(x.readings["ball"][:, 0] - x.question.truth.positions[:, 0])
        / x.question.truth.speed
        for x in answers
    ]
    return np.mean(jumps, axis=0)


def repaint_effect(light: BallAnswer, heavy: BallAnswer) -> Floats:
    """The change in log speed between the twins, over the true change, (B, 1)."""
    fast, slow = (_straight_flight(twin)[0].clip(STALLED) for twin in (light, heavy))
    true = np.log(light.question.truth.speed / heavy.question.truth.speed)
    return (np.log(fast / slow) / true)[:, None]


def repaint_error(light: BallAnswer, heavy: BallAnswer) -> Floats:
    return np.abs(repaint_effect(light, heavy)[:, 0] - 1)


def colour_error(answer: BallAnswer) -> Floats:
    return np.abs(np.log(answer.readings["mass"] / answer.question.truth.mass[:, None]))


def extra_picture_error(band: BallAnswer, light: BallAnswer) -> Floats:
    return picture(band).max(axis=1) - picture(light).max()


def extra_paddle_error(band: BallAnswer, light: BallAnswer) -> Floats:
    return paddle_error(band).max(axis=1) - np.fmax.reduce(paddle_error(light), axis=None)


def heading_error(flight: BallAnswer) -> Floats:
    flown = true_ball(flight) - last_shown(flight.question)[:, None, : box.VX]
    return _relative(flight.readings["ball"] - true_ball(flight), flown)


def bounce_error(wall: BallAnswer) -> Floats:
    true = true_ball(wall)
    return _relative(wall.readings["ball"] - true, free_flight(wall.question) - true)


def paddle_error(answer: BallAnswer) -> Floats:
    true = answer.question.truth.states[:, -answer.question.steps :, box.PADDLE]
    return np.abs(answer.readings["paddle"] - true) / box.PADDLE_SPEED


def contact_error(hit: BallAnswer, miss: BallAnswer) -> Floats:
    effect = true_ball(hit) - true_ball(miss)
    return _relative(hit.readings["ball"] - miss.readings["ball"] - effect, effect)


def sampled_contact_error(sampled: BallAnswer, hit: BallAnswer, miss: BallAnswer) -> Floats:
    """The sampled prompt begins as `hit` does, and has no twin."""
    errors = sampled.readings["ball"][:, : hit.question.steps] - true_ball(hit)
    return _relative(errors, true_ball(hit) - true_ball(miss))


def speed_drift(answer: BallAnswer) -> Floats:
    """Each frame's signed relative error in speed. It is taken over two frames, to expose hops."""
    truth, steps = answer.question.truth, answer.question.steps
    track = np.hstack([truth.positions[:, -steps - 2 : -steps], answer.readings["ball"]])
    return _length(track[:, 2:] - track[:, :-2]) / 2 / truth.speed[:, None] - 1


def _thirds(scores: Floats) -> Floats:
    """The median of each third of the frames, (B, 3). A median ignores the bounces."""
    return np.column_stack([np.median(x, axis=1) for x in np.array_split(scores, 3, axis=1)])


def worst_third(scores: Floats, axis: int) -> Floats:
    return np.abs(_thirds(scores)).max(axis=axis)


def mean_size(scores: Floats, axis: int) -> Floats:
    return np.abs(scores).mean(axis=axis)


def last_speed_ratio(answer: BallAnswer) -> Floats:
    return 1 + _thirds(speed_drift(answer))[:, -1:]


def still_near(long: BallAnswer) -> Integers:
    """1 until the ball is first a radius from the true one, or cannot be read, and then 0."""
    return np.cumprod(_length(long.readings["ball"] - true_ball(long)) <= box.RADIUS, axis=1)
