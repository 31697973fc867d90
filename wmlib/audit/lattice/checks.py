"""The audit's checks of a gas model. The thresholds were fixed from the references alone."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy import fft

from wmlib.arrays import Array, Floats
from wmlib.audit.checks import Check, Exam, Question, Readings, timing_faults
from wmlib.audit.lattice.questions import questions
from wmlib.errors import InputError
from wmlib.lattice import measures, scenarios
from wmlib.lattice.models.recall import Recall
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.settings import Filming

Answered = tuple[Question, Readings]
WAVES = np.hypot(*np.meshgrid(fft.fftfreq(32), fft.fftfreq(32)))  # cycles a block, for each mode
FINE = WAVES > 0.3  # modes that hold little but grain


def _energy(frames: Floats) -> Floats:
    return (frames**2).mean(axis=(-2, -1))


def _smoothed(frames: Floats, blocks: float = 1.5) -> Floats:
    return fft.irfft2(fft.rfft2(frames) * np.exp(-2 * (np.pi * blocks * WAVES[:, :17]) ** 2))


def _fine(frames: Floats) -> Floats:
    return (np.abs(fft.fft2(frames)[..., FINE]) ** 2).mean(axis=-1) / 32**2


def _run_skills(made: Floats, true: Frames, best: Floats) -> Floats:
    """Each frame's share of what the law foresees. A sample is forgiven grain, if that moves."""
    ours, theirs = made.astype(float) - best, true - best
    fixed, lasting = (_fine(x.mean(axis=0)) for x in (ours, theirs))
    grain, floor = (_fine(ours) - 1.5 * (fixed - lasting).clip(0)).clip(0), _energy(theirs)
    excess = _energy(ours - theirs) - floor - np.minimum(grain, floor)
    return (1 - excess / best.var(axis=(-2, -1))).clip(-1, 3)


def _skills(question: Question, found: Readings) -> Floats:
    truth = question.truth
    return np.stack(list(map(_run_skills, found["frames"], truth.frames, truth.best)))


def _skill(answered: Answered) -> Floats:
    return _skills(*answered).min(axis=1)


def _conservation(*answered: Answered) -> Floats:
    def drift(question: Question, found: Readings) -> Floats:
        total, frames = measures.total(question.frames[:, -1:]), found["frames"]
        # A model with a state of its own cuts the hole in that, and may take out a little more.
        kept = measures.total(frames[:, :1]) if question.name == "holed" else total
        impossible = measures.total(np.abs(frames - frames.clip(0, 64)))
        return ((np.abs(measures.total(frames) - kept) + impossible) / total).max(axis=1)

    count = min(len(question.frames) for question, _ in answered)
    return np.max([drift(*each)[:count] for each in answered], axis=0).clip(max=1)


def _hole(holed: Answered, whole: Answered) -> Floats:
    true = _smoothed(holed[0].truth.frames.astype(float) - whole[0].truth.frames)
    made = _smoothed(holed[1]["frames"].astype(float) - whole[1]["frames"])
    explained = 1 - (_energy(made - true) / _energy(true)).mean(axis=1)
    return np.minimum(explained, _skills(*holed).mean(axis=1)).clip(-1)


def _walls(slit: Answered) -> Floats:
    truth, errors = slit[0].truth, []
    for shown, true, made, walls in zip(
        truth.shown, truth.frames, slit[1]["frames"], truth.masks["walls"], strict=True
    ):
        flow, true_flow = (
            measures.escaped(np.concatenate([shown, x]), walls) for x in (made, true)
        )
        shape = (_energy(_smoothed(x - true.astype(float))).sum() for x in (made, shown[-1]))
        inside = np.abs(made[:, walls]).mean(axis=1).max()
        errors.append(
            max(inside, np.abs(flow - true_flow).max() / true_flow[-1], next(shape) / next(shape))
        )
    return np.maximum(errors, 1 - _skills(*slit).mean(axis=1)).clip(0, 2)


def _past(haze: Answered) -> Floats:
    masks, scores = haze[0].truth.masks, []
    for made, box, letters in zip(
        haze[1]["frames"][:, -1], masks["box"], masks["letters"], strict=True
    ):
        pairs = (made, letters), (made[box][None], letters[box][None])
        scores.append(min(measures.correlation(*pair).values for pair in pairs))
    return np.min([scores, _skills(*haze).mean(axis=1), 1 - _conservation(haze)], axis=0)


SKILL = "the worst frame's skill, from −1 up: the law's is 1, and an even grey's 0"
# fmt: off
CHECKS = (
    Check("forecast",
          "Does it follow new videos, judged as a mean or as a sample, whichever it is?",
          "follow new videos", SKILL, ("fresh",), _skill, "≥", 0.8, leak=0.04),
    Check("moving", "And when its first frames come from the middle of a film?",
          "pick up a moving gas", SKILL, ("moving",), _skill, "≥", 0.8, leak=0.25),
    Check("shapes", "And for shapes unlike its training data?",
          "follow new shapes", SKILL, ("words",), _skill, "≥", 0.8, leak=0.1),
    Check("conservation", "Is matter kept?",
          "keep matter", "the worst frame's relative error in the total, plus impossible counts",
          ("fresh", "moving", "words", "holed"), _conservation, "≤", 0.01),
    Check("hole", "Does an edit have the right consequences?",
          "answer an edit", "the share of the hole's effect that it explains, or its skill if less",
          ("holed", "whole"), _hole, "≥", 0.6),
    Check("walls", "Trained on films with walls, does it keep new ones?",
          "keep new walls",
          "the largest of the gas in a wall block, and the errors in flow and picture, up to 2",
          ("slit",), _walls, "≤", 0.25, training="walls"),
    Check("past", "From the last frames, what does it recover of the first?",
          "recover the past", "the correlation with the letters, or its skill on the way if less",
          ("haze",), _past, "≥", 0.7, training="reversed", leak=0.06),
)
# fmt: on


def _videos(name: str, seed: int, size: int) -> Frames:
    settings = Filming(seed=seed, videos=size)
    if name == "walls":
        return np.concatenate([scenarios.barriers(settings, n).truth for n in range(size)])
    return scenarios.training(settings).truth[:, :: -1 if name == "reversed" else 1]


def _training(
    name: str, seed: int, size: int
) -> dict[str, tuple[tuple[int, ...], Iterable[Array]]]:
    videos = _videos(name, seed, size)
    return {"frames": (videos.shape, videos)}


def _clean(name: str, frames: Array) -> Frames:
    if frames.shape[2:] != (32, 32):
        raise InputError(
            f"{name} must hold frames of 32 x 32 counts (got the shape {frames.shape})."
        )
    if not (usable := np.abs(frames.astype(float)) < 1e12).all():
        run, step = np.argwhere(~usable)[0, :2]
        raise InputError(
            f"{name} holds {frames[~usable][0]} in run {run}, step {step}: counts must be finite."
        )
    return frames.astype(np.float32)


def _diagnose(question: Question, found: Readings, first: Frames) -> list[str]:
    if 0 < first[:, 0].mean() < question.frames[:, -1].mean() / 30:
        return ["The answer seems to be scaled to 0-1: it must hold counts, from 0 to 64."]
    film = np.concatenate([question.frames[: len(first), -1:], first[:, :8]], axis=1)
    return timing_faults(np.abs(np.diff(film, axis=1)).mean(axis=(2, 3)))


def _references(seed: int) -> dict[str, Callable[[Question, slice], Array]]:
    recall, rng = Recall(_videos("plain", seed, Filming().videos)), np.random.default_rng(0)

    def copying(question: Question, part: slice) -> Frames:
        states = [(question.frames[part, -2], question.frames[part, -1])]
        for _ in range(question.steps):
            states.append(recall.step(states[-1], rng)[0])
        return np.stack([frame for _, frame in states[1:]], axis=1)

    def blurring(question: Question, part: slice) -> Frames:
        last = question.frames[part, -1].astype(float)
        return np.stack(
            [_smoothed(last, np.sqrt(step + 1)) for step in range(question.steps)], axis=1
        )

    return {
        "the law with inference": lambda question, part: question.truth.best[part],
        "standing still": lambda question, part: question.frames[part, -1:].repeat(
            question.steps, 1
        ),
        "copying": copying,
        "blurring": blurring,
    }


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
