"""The ten checks of a model of the ball, and our own models that are scored beside it.

A ball bounces in a box above a paddle. Its colour shows its mass, and a heavier ball is slower. A
check names its *figure*, the number that it reports, and gives the *prompts* that it needs (see
`questions.py`), its score and its threshold. Its *parts* are other figures that must pass too. A
*reference* is a model of ours: the true simulator, or one that lacks a single ability. The
thresholds were fixed from the references, and from no trained model.

`wmlib.audit.Check` explains each keyword, and book/reference/methods.md gives the formulas.
"""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from wmlib.arrays import Array
from wmlib.audit.ball import reading, scores
from wmlib.audit.ball.diagnosis import diagnose
from wmlib.audit.ball.questions import CONTACTS, WALLS, questions
from wmlib.audit.checks import (
    STILL,
    Check,
    Exam,
    Measure,
    Question,
    Readings,
    Reference,
    batches,
    joined,
)
from wmlib.ball.measures.baselines import Simulator
from wmlib.ball.world import box
from wmlib.ball.world.box import Frames
from wmlib.ball.world.episodes import EPISODES, Episodes, split

TWINS = ("light", "heavy")  # two prompts that differ only in the ball's colour, and so its speed
BLIND_MASS = 1.35  # of all single masses, the one whose speed has the least error on the twins

# The references that each lack one ability.
EMPTY = "an empty box"
BLIND = "the colour-blind simulator"
SEEN_ONLY = "the simulator that knows only seen colours"
NO_WALLS = "the simulator with no walls"
DEAF = "the simulator that ignores actions"
GHOST = "the simulator whose ball meets no paddle"

# Most figures are errors that are capped at 2. These give each kind of error its usual settings.
error = partial(Measure, needs="≤", limits=(0, 2))
picture_error = partial(error, over_frames=np.max, pixels=True)
paddle_error = partial(error, score=scores.paddle_error, over_frames=np.max, limits=(0, 5))
drift = partial(error, threshold=0.1, over_frames=scores.worst_third)
check = partial(Check, needs="≤", limits=(0, 2))


def _straightness(prompts: tuple[str, ...]) -> tuple[Measure, Measure]:
    """The parts that make a fitted speed mean something."""
    return (
        error(
            "wobble",
            "the track's distance from a straight, even flight, over a true flight's extent",
            prompts,
            scores.wobble,
            threshold=0.2,
            advice="From one frame the ball should choose any heading, and keep to it.",
        ),
        error(
            "jump",
            "the ball's first move, in true moves",
            prompts,
            scores.jump,
            threshold=2,
            limits=(0, 10),
            advice="The first frame should carry on from the prompt's.",
        ),
    )


CHECKS = (
    check(
        "picture",
        "the pixel error of a long film's worst frame, where a missing ball is 1",
        ("long",),
        scores.pixel_error,
        threshold=0.45,
        over_frames=np.max,
        pixels=True,
        question="One ball and one paddle, of the right shape, size and colours,"
        " on a clean background?",
        ability="draw the scene cleanly",
        curve="The pixel error",
        parts=(
            picture_error(
                "short",
                "the same, in the worst of five short films",
                (*TWINS, "wall", "paddle", "hit"),
                scores.worst_pixel_error,
                threshold=0.45,
                advice="See whether the model can redraw a frame that it has been shown.",
            ),
            error(
                "trail",
                "how much longer than wide a fast ball is",
                ("light",),
                scores.elongation,
                threshold=0.08,
                pixels=True,
                advice="A ball is drawn out when frames are blended, or its place is uncertain.",
            ),
        ),
        lacking=(EMPTY,),
        advice="If the error is there from the first frame, improve the drawing. If it grows,"
        " train on longer rollouts.",
        watch="Look for a blurred, doubled or discoloured ball, and for marks on the background."
        " Where the ball and the paddle are is not scored.",
    ),
    check(
        "speed",
        "the relative error in speed",
        TWINS,
        scores.speed_error,
        threshold=0.1,
        question="From one frame, is the speed right for the colour?",
        ability="read the right speed from colour",
        parts=_straightness(TWINS),
        lacking=(BLIND,),
        signed=scores.speed_ratios,
        direction="its balls move at {:.2f} of the true speed (light ones {:.2f}, heavy {:.2f})",
        advice="If too slow, it may be averaging over the unknown heading. Train on prompts of"
        " one frame too, where only the colour tells the speed, and on longer rollouts.",
        watch="Compare how far the ball travels. Its heading is not scored, because one frame"
        " does not show it.",
    ),
    check(
        "repaint",
        "the relative error in a new colour's effect on log speed",
        TWINS,
        scores.repaint_error,
        threshold=0.1,
        question="Does a new colour change the speed by the right amount?",
        ability="respond to a change of colour",
        lacking=(BLIND,),
        signed=scores.repaint_effect,
        direction="a new colour has {:z.2f} of its true effect on speed",
        advice="See that colour reaches the dynamics, and train on prompts of one frame too.",
        watch="The twins differ only in colour. Compare the ratio of their speeds. Their headings"
        " are not scored, and neither is a slowness that they share.",
    ),
    check(
        "unseen",
        "the relative error in speed, for unseen colours",
        ("band",),
        scores.speed_error,
        threshold=0.05,
        question="Is the speed right for colours that the standard training set leaves out?",
        ability="get the speed right for unseen colours",
        parts=(
            *_straightness(("band",)),
            error(
                "colour",
                "the error in the log of the mass that the colour shows",
                ("band",),
                scores.colour_error,
                threshold=0.07,
                over_frames=np.median,
                advice="It draws an unseen colour as another one.",
            ),
            picture_error(
                "picture",
                "the worst frame's pixel error, beyond any for a seen colour",
                ("band", "light"),
                scores.extra_pixel_error,
                threshold=0.2,
            ),
            error(
                "paddle",
                "the paddle's largest error in moves, beyond any for a seen colour",
                ("band", "light"),
                scores.extra_paddle_error,
                threshold=0.5,
                limits=(0, 5),
            ),
        ),
        lacking=(SEEN_ONLY,),
        signed=scores.speed_ratios,
        direction="in unseen colours its balls move at {:.2f} of the true speed",
        advice="If speed passes, let the speed depend smoothly on the colour.",
        watch="Compare how far the ball travels, and its colour. Its heading is not scored.",
    ),
    check(
        "heading",
        "the ball's distance from the true one, over the distance flown",
        ("flight",),
        scores.heading_error,
        threshold=0.1,
        question="Does the ball carry on as it was going, with no lag?",
        ability="keep the ball's heading",
        curve="The distance from the true ball, over the mean distance flown,",
        advice="The prompt's frames show the velocity. See that the model uses more than the last.",
        watch="The ball should fly straight on, level with the true one. The paddle is not scored.",
    ),
    check(
        "walls",
        "the ball's distance from the true one, where flying through the wall is 1",
        ("wall",),
        scores.bounce_error,
        threshold=0.2,
        question="Does it bounce off a wall, at the right place and angle?",
        ability="bounce off walls",
        curve="The distance from the true ball, in the figure's unit,",
        parts=tuple(
            error(
                kind,
                f"the same, for {kind} bounces alone",
                ("wall",),
                scores.bounce_error,
                threshold=0.2,
                every=(first, len(WALLS)),
            )
            for first, kind in enumerate(WALLS)
        ),
        lacking=(NO_WALLS, STILL),
        advice="Few frames hold a bounce. Draw them more often in training.",
        watch="Watch when the ball turns, and the angle at which it leaves."
        " The paddle is not scored.",
    ),
    check(
        "actions",
        "the paddle's largest error, in moves",
        ("paddle",),
        scores.paddle_error,
        threshold=0.5,
        over_frames=np.max,
        limits=(0, 5),
        question="Do other actions move the paddle as they should?",
        ability="obey the actions",
        curve="The paddle's error, in moves,",
        parts=(
            paddle_error("sampled", "the same, over 48 sampled frames", ("sampled",), threshold=1),
        ),
        lacking=(DEAF,),
        advice="See that every action reaches the model, and that action t leads from frame t.",
        watch="Watch the paddle, which should move with the true one. The ball is not scored.",
    ),
    check(
        "contact",
        "the error in the difference between the twins' balls, where no difference is 1",
        ("hit", "miss"),
        scores.contact_error,
        threshold=0.2,
        question="In twins where the paddle hits or misses,"
        " does the ball's path differ as it should?",
        ability="bounce off the paddle",
        curve="The error in the twins' difference, in the figure's unit,",
        parts=(
            *(
                error(
                    kind,
                    f"the same, for hits on the paddle's {kind} alone",
                    ("hit", "miss"),
                    scores.contact_error,
                    threshold=0.2,
                    every=(first, len(CONTACTS)),
                )
                for first, kind in enumerate(CONTACTS)
            ),
            error(
                "sampled",
                "a sampled hit's distance from the true ball, in the same unit",
                ("sampled", "hit", "miss"),
                scores.sampled_contact_error,
                threshold=0.4,
            ),
        ),
        lacking=(GHOST,),
        advice="Contacts are rare, and those on a corner more so. Draw them more often in"
        " training.",
        watch="The twins differ only in their actions. Watch how their balls part after the hit."
        " An error that both share is not scored.",
    ),
    check(
        "persistence",
        "the relative error in speed, in the worst third of a long film",
        ("long",),
        scores.speed_drift,
        threshold=0.1,
        over_frames=scores.worst_third,
        question="Do colour and speed last, also in sampled films?",
        ability="keep colour and speed steady",
        curve="The relative error in speed, which is negative for a slow ball,",
        parts=(
            drift(
                "colour", "the same for the log mass that it shows", ("long",), scores.colour_error
            ),
            drift("sampled speed", "the speed's, when sampling", ("sampled",), scores.speed_drift),
            drift(
                "sampled colour", "the colour's, when sampling", ("sampled",), scores.colour_error
            ),
            picture_error(
                "sampled picture",
                "the pixel error of a sampled film's worst frame",
                ("sampled",),
                scores.pixel_error,
                threshold=0.675,
            ),
        ),
        progress=scores.mean_absolute,
        signed=scores.last_speed_ratio,
        direction="late in a long film its balls move at {:.2f} of the true speed",
        advice="Errors pile up as the model reads its own output. Train on longer rollouts.",
        watch="Watch the ball's colour and pace, up to the end. Where it goes is not scored.",
    ),
    check(
        "horizon",
        "the frames, of 64, until the ball is a radius from the true one",
        ("long",),
        scores.still_near,
        needs="≥",
        threshold=48,
        over_frames=np.sum,
        limits=(0, 64),
        question="How long does it stay with the truth?",
        ability="stay with the truth for long",
        curve="Whether the ball is still with the true one",
        parts=(
            paddle_error(
                "paddle",
                "the paddle's largest error in all 64 frames, in moves",
                ("long",),
                threshold=1,
                advice="See that late actions still reach the model.",
            ),
        ),
        advice="Small errors in heading and at bounces add up. Train on longer rollouts.",
        watch="Watch for the frame in which the two balls part, and watch the paddle to the end."
        " What the ball does after that frame is not scored.",
    ),
)


def _training(
    name: str, seed: int, size: int
) -> dict[str, tuple[tuple[int, ...], Iterable[Array]]]:
    """The shape and rows of each array of `size` episodes. The ball has one set, of any `name`."""
    episodes = split("train", seed=seed, scale=size / EPISODES)
    shape = (*episodes.states.shape[:2], box.SIZE, box.SIZE, 3)
    return {
        "frames": (shape, episodes.footage().films()),
        "actions": (episodes.actions.shape, episodes.actions),
    }


def _simulated(question: Question[Episodes]) -> Readings:
    """The true simulator's frames, read as an audited model's are."""
    parts = []
    for part in batches(question, size=50):
        frames = Simulator().dream(question.frames[part], question.truth.actions[part])
        parts.append(reading.read(question, part, frames))
    return joined(parts)


def _repeated(question: Question[Episodes], frame: Frames) -> Readings:
    """The readings of an answer that only repeats one frame an episode, (B, 1, 64, 64, 3)."""
    once = reading.read(question, slice(None), frame)
    return {name: values.repeat(question.steps, axis=1) for name, values in once.items()}


def _empty(question: Question[Episodes]) -> Readings:
    return _repeated(question, np.full_like(question.frames[:, -1:], box.BACKGROUND))


def _seen_only(question: Question[Episodes]) -> Readings:
    """It takes a mass in the band that training omits for the nearer edge of that band."""
    mass = question.truth.mass
    return {"ball": scores.free_flight(question, mass / np.where(mass < 1, *box.BAND))}


def _references(seed: int, asked: Mapping[str, Question]) -> dict[str, Reference]:
    """Our own models, each a function of a question. None is random, so `seed` is not used.

    Those that lack one ability start from the true state, and give only what is scored.
    """
    return {
        "the simulator": _simulated,
        STILL: lambda x: _repeated(x, x.frames[:, -1:]),
        EMPTY: _empty,
        BLIND: lambda x: {"ball": scores.free_flight(x, x.truth.mass / BLIND_MASS)},
        SEEN_ONLY: _seen_only,
        NO_WALLS: lambda x: {"ball": scores.free_flight(x)},
        DEAF: lambda x: {"paddle": scores.last_shown(x)[:, box.PADDLE, None]},
        GHOST: lambda x: {"ball": asked["miss"].truth.positions[:, -x.steps :]},
    }


EXAM = Exam(
    world="ball",
    methods=("dream", "encode", "imagine"),
    checks=CHECKS,
    questions=questions,
    training=_training,
    training_size=EPISODES,
    trained_on={
        "plain": "episodes of 200 steps, with masses from 0.5 to 2 but none from 0.85 to 1.2"
    },
    clean=reading.clean,
    read=reading.read,
    diagnose=diagnose,
    references=_references,
    true_film=lambda question, n: question.truth.take(n).frames(question.frames.shape[1])[0],
)
