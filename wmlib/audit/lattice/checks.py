"""The eight checks of a model of the lattice gas, and our own models that are scored beside it.

A frame counts the gas's particles in each of 32 x 32 *blocks*, and its *total* is their sum. A
check names its *figure*, the number that it reports, and gives the *prompts* that it needs (see
`questions.py`), its score and its threshold. Its *parts* are other figures that must pass too. A
*reference* is a model of ours: the gas's true law, or one that lacks a single ability. The
thresholds were fixed from the references, and from no trained model.

`wmlib.audit.Check` explains each keyword, and book/reference/methods.md gives the formulas.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np

from wmlib.arrays import Array
from wmlib.audit import slips
from wmlib.audit.answers import scale_slips
from wmlib.audit.checks import STILL, Check, Exam, Measure, Question, Reference
from wmlib.audit.lattice import scores
from wmlib.audit.lattice.questions import SIDE, Future, by_law, questions
from wmlib.errors import InputError
from wmlib.lattice import scenarios
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.settings import Filming

# The references that each lack one ability.
GREY = "an even grey"
BLURRING = "blurring, with no waves"
AT_REST = "the law that starts at rest"
BLOBS = "the law that sees only round blobs"
LEAKING = "the law with a leak of 1% a frame"
OVERSHOOTING = "the law with three times the contrast"
NO_HOLE = "the law that ignores the hole"
NO_WALLS = "the law that ignores walls"
FORWARD = "the law, run forward in time"

skill_check = partial(
    Check,
    figure="the worst frame's skill, where the law's is 1 and an even grey's 0",
    score=scores.skill,
    needs="≥",
    threshold=0.8,
    over_frames=np.min,
    limits=(-1, 3),
    progress=np.mean,
    curve="The skill",
    watch="Watch the waves, and tick the difference to see the error. The speckle is not scored.",
)
mean_skill = partial(
    Measure, "skill", "the mean skill of its frames", score=scores.skill, needs="≥", limits=(-1, 3)
)
worst_error = partial(Measure, needs="≤", over_frames=np.max, limits=(0, 2))


def _also_on(
    prompts: tuple[str, ...], score: Callable[..., Array], threshold: float
) -> tuple[Measure, ...]:
    """Parts that repeat a check on other prompts."""
    return tuple(
        Measure(
            name,
            f"the same, on the prompt {name}",
            (name,),
            score,
            "≤",
            threshold,
            over_frames=np.max,
            limits=(0, 1),
        )
        for name in prompts
    )


CHECKS = (
    skill_check(
        "forecast",
        prompts=("fresh",),
        question="Does it predict new videos of the kind that it was trained on?",
        ability="follow new videos",
        lacking=(BLURRING, GREY),
        leak=0.04,
        advice="Waves need the gas's flow, which takes two frames to see. If the skill starts high"
        " and then falls, train on longer rollouts.",
    ),
    skill_check(
        "moving",
        prompts=("moving",),
        question="And when its first frames come from the middle of a film?",
        ability="pick up a moving gas",
        lacking=(AT_REST, BLURRING, GREY),
        leak=0.25,
        advice="Train on clips that start anywhere in a video, and not only at rest.",
    ),
    skill_check(
        "shapes",
        prompts=("words",),
        question="And for shapes unlike its training data?",
        ability="follow new shapes",
        lacking=(BLOBS, GREY),
        leak=0.1,
        advice="The law is local. A model that sees only a block's neighbours carries over better.",
    ),
    Check(
        "conservation",
        "the total's relative error in the worst frame",
        ("fresh",),
        scores.drift,
        "≤",
        0.01,
        over_frames=np.max,
        limits=(0, 1),
        question="Is matter kept?",
        ability="keep matter",
        curve="The total's relative error",
        parts=_also_on(("moving", "words"), scores.drift, 0.01),
        lacking=(LEAKING,),
        signed=scores.last_total,
        direction="its films end with {:z.3f} of the gas that they began with",
        advice="Predict what flows between blocks, and not each block's count.",
        watch="Watch whether the whole picture dims or brightens. The pattern is not scored.",
    ),
    Check(
        "range",
        "the counts below 0 or above 64 in the worst frame, over the total",
        ("fresh",),
        scores.impossible,
        "≤",
        0.005,
        over_frames=np.max,
        limits=(0, 1),
        question="Does every count stay between 0 and 64?",
        ability="keep counts possible",
        curve="The impossible counts, over the total,",
        parts=_also_on(("moving", "words", "holed"), scores.impossible, 0.005),
        lacking=(OVERSHOOTING,),
        advice="Bound the output. Clipping does it, but changes the total.",
        watch="The film clips counts to 0 and 64, so look for patches of pure black or white."
        " Nothing else is scored.",
    ),
    Check(
        "hole",
        "the share of the hole's effect that it explains",
        ("holed", "whole"),
        scores.hole_explained,
        "≥",
        0.6,
        limits=(-1, 1),
        question="Does an edit have the right consequences?",
        ability="respond to an edit",
        curve="The share of the hole's effect that is explained",
        parts=(
            worst_error(
                "deficit",
                "the worst relative error in the gas that the holed twin lacks",
                ("holed", "whole"),
                scores.deficit_error,
                threshold=0.2,
                advice="What the hole took out should stay missing, no more and no less.",
            ),
            mean_skill(("holed",), threshold=0.6),
        ),
        lacking=(NO_HOLE,),
        advice="The last frame shown holds the hole. See that it overrides any hidden state.",
        watch="Gas should flow into the hole, and a ring should spread from it. The figure scores"
        " only the difference between the twins, and not their speckle.",
    ),
    Check(
        "walls",
        "the worst error in the gas that has left the dense room, over the true final amount",
        ("slit",),
        scores.flow_error,
        "≤",
        0.25,
        over_frames=np.max,
        limits=(0, 2),
        question="Trained on films with walls, does it keep new ones?",
        ability="keep new walls",
        curve="The error in the gas that has left the dense room",
        parts=(
            worst_error(
                "inside",
                "the mean count of a wall block, in the worst frame",
                ("slit",),
                scores.gas_in_walls,
                threshold=0.25,
            ),
            worst_error(
                "picture",
                "the squared error of its smoothed frames, where standing still is 1",
                ("slit",),
                scores.smooth_error,
                threshold=0.25,
            ),
            mean_skill(("slit",), threshold=0.75),
        ),
        lacking=(NO_WALLS, STILL),
        training="walls",
        advice="Train on the set with walls. A wall is a line of blocks that stay empty.",
        watch="Gas should pass only through the slit, and the walls should stay black."
        " The speckle is not scored.",
    ),
    Check(
        "past",
        "the first frame's correlation with the letters, inside their box",
        ("haze",),
        scores.letters_in_box,
        "≥",
        0.7,
        limits=(-1, 1),
        question="From the last frames, what does it recover of the first?",
        ability="recover the past",
        parts=(
            Measure(
                "frame",
                "the same, over the whole frame",
                ("haze",),
                scores.letters_in_frame,
                "≥",
                0.7,
                limits=(-1, 1),
            ),
            mean_skill(("haze",), threshold=0.7),
            worst_error(
                "total",
                "the total's relative error in the worst frame",
                ("haze",),
                scores.drift,
                threshold=0.3,
            ),
        ),
        lacking=(FORWARD, GREY),
        training="reversed",
        leak=0.06,
        advice="Try searching for the first frame whose future ends in the frames shown.",
        watch="The film runs back in time, and should end on the word. The speckle is not scored.",
    ),
)


def _training(
    name: str, seed: int, size: int
) -> dict[str, tuple[tuple[int, ...], Iterable[Array]]]:
    """The `size` videos of the training set "plain", "walls" or "reversed", with their shape."""
    settings = Filming(seed=seed, videos=size)
    if name == "walls":
        videos = np.concatenate([scenarios.barriers(settings, n).truth for n in range(size)])
    else:
        videos = scenarios.training(settings).truth
    if name == "reversed":
        videos = videos[:, ::-1]
    return {"frames": (videos.shape, videos)}


def _clean(name: str, frames: Array) -> Frames:
    """An answer (runs, steps, 32, 32) as float32, or an error that calls it `name`."""
    if frames.shape[2:] != (SIDE, SIDE):
        raise InputError(
            f"{name} must hold frames of 32 x 32 counts (got the shape {frames.shape})."
        )
    unusable = ~(np.abs(frames.astype(float)) < 1e12)  # NaN too
    if unusable.any():
        run, step = np.argwhere(unusable)[0, :2]
        raise InputError(
            f"{name} holds {frames[unusable][0]} in run {run}, step {step}: counts must be finite."
        )
    return frames.astype(np.float32)


def _diagnose(answer: scores.GasAnswer) -> list[str]:
    """Likely slips in the pipeline, from 6 frames of 20 runs. The law's mean serves as truth."""
    truth = answer.question.truth
    notes = scale_slips(answer.readings["frames"][:, 0], truth.shown[:, -1])
    if notes:
        return notes
    predicted, true = (
        scores.smoothed(np.hstack([truth.shown[:20, -1:], frames[:20, :6]]))
        for frames in (answer.readings["frames"], truth.best)
    )
    flipped = {
        slips.UPSIDE_DOWN: predicted[..., ::-1, :],
        slips.MIRRORED: predicted[..., ::-1],
        slips.TRANSPOSED: predicted.swapaxes(-2, -1),
    }
    return slips.find_slips(predicted, true, flipped)


def _grey(question: Question[Future]) -> Frames:
    """Frames whose every block holds the mean count of the last frame shown."""
    level = question.frames[:, -1:].mean(axis=(-2, -1), keepdims=True)
    return np.broadcast_to(level, question.truth.frames.shape)


def _blurring(question: Question[Future]) -> Frames:
    """The last frame shown, spreading out as by diffusion."""
    widths = np.sqrt(np.arange(1, question.steps + 1))
    return np.stack([scores.smoothed(question.frames[:, -1], x) for x in widths], axis=1)


def _references(seed: int, asked: Mapping[str, Question]) -> dict[str, Reference]:
    """Our own models, each a function of a question. None is random, so `seed` is not used."""
    models: dict[str, Callable[[Question[Future]], Frames]] = {
        "the law with inference": lambda x: x.truth.best,
        STILL: lambda x: x.frames[:, -1:].repeat(x.steps, axis=1),
        GREY: _grey,
        BLURRING: _blurring,
        AT_REST: lambda x: by_law(x.frames[:, -1:], x.steps),
        BLOBS: lambda x: by_law(scores.smoothed(x.frames, blocks=4), x.steps),
        LEAKING: lambda x: x.truth.best * 0.99 ** np.arange(1, x.steps + 1)[:, None, None],
        OVERSHOOTING: lambda x: 3 * x.truth.best - 2 * _grey(x),
        NO_HOLE: lambda x: asked["whole"].truth.best,
        NO_WALLS: lambda x: by_law(x.frames, x.steps, Inferred(walls="ignored")),
        FORWARD: lambda x: by_law(x.frames, x.steps),
    }

    def reading(model: Callable[[Question[Future]], Frames]) -> Reference:
        return lambda question: {"frames": model(question)}

    return {name: reading(model) for name, model in models.items()}


EXAM = Exam(
    world="lattice",
    methods=("rollout", "predict"),
    checks=CHECKS,
    questions=questions,
    training=_training,
    training_size=Filming().videos,
    trained_on={
        "plain": "videos of round blobs that start at rest",
        "walls": "videos of blobs and dense patches among straight walls",
        "reversed": "of the plain videos, played backward",
    },
    clean=_clean,
    read=lambda question, part, frames: {"frames": frames},
    diagnose=_diagnose,
    references=_references,
    true_film=lambda question, n: question.truth.frames[n],
)
