"""From answers to verdicts. Every kind of model takes this one path, and so do the references."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wmlib.arrays import Array, Floats, as_numbers
from wmlib.audit.checks import Check, Exam, Question, Readings
from wmlib.audit.results import Finding
from wmlib.errors import InputError
from wmlib.statistics import mean

KEPT = 12  # answers to each prompt whose frames are kept, for a film


@dataclass(frozen=True, eq=False)
class Answer:
    readings: Readings
    first: Array  # the frames of the first few episodes


def batches(question: Question, size: int) -> Iterator[slice]:
    count = len(question.frames)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def check_length(name: str, question: Question, length: int) -> None:
    shown, steps = question.frames.shape[1], question.steps
    causes = {
        steps + 1: " It seems to start with the prompt's last frame: leave that out.",
        2 * steps: " Every frame may have been doubled.",
        shown + steps: " The prompt was left in: answer with only the frames that follow it.",
    }
    if length != steps:
        raise InputError(
            f"{name} has {length} frames, and must have {steps}.{causes.get(length, '')}"
        )


def taken(exam: Exam, question: Question, parts: Iterable[Array], name: str = "") -> Answer:
    """Check and read an answer that comes in parts, so that it is never held whole."""
    name, done = name or f"The answer to {question.name!r}", 0
    readings: list[Readings] = []
    first: list[Array] = []
    for given in parts:
        frames = as_numbers(name, given)
        if frames.ndim != question.frames.ndim:
            expected = (len(question.frames), question.steps, *question.frames.shape[2:])
            raise InputError(f"{name} must have a shape like {expected} (got {frames.shape}).")
        check_length(name, question, frames.shape[1])
        frames = exam.clean(name, frames)
        readings.append(exam.read(question, slice(done, done := done + len(frames)), frames))
        first += list(frames[: max(0, KEPT - len(first))].copy())
    return Answer(
        {key: np.concatenate([x[key] for x in readings]) for key in readings[0]}, np.array(first)
    )


def scored(
    check: Check, questions: Mapping[str, Question], answers: Mapping[str, Answer]
) -> Floats:
    with np.errstate(all="ignore"):  # a lost ball is NaN, which each score counts as the worst
        return check.score(*((questions[name], answers[name].readings) for name in check.prompts))


def references(
    exam: Exam, seed: int, checks: Sequence[Check], questions: Mapping[str, Question]
) -> dict[str, dict[str, Floats]]:
    """For each check, each reference's values: the best from the same frames first."""

    def answered(model: Callable[[Question, slice], Array], question: Question) -> Answer:
        return taken(exam, question, (model(question, part) for part in batches(question, 50)))

    found: dict[str, dict[str, Floats]] = {check.name: {} for check in checks}
    for name, model in exam.references(seed).items():
        answers = {
            x: answered(model, questions[x]) for x in {x for check in checks for x in check.prompts}
        }
        for check in checks:
            found[check.name][name] = check.by_group(scored(check, questions, answers))
    return found


def judged(
    exam: Exam,
    check: Check,
    questions: Mapping[str, Question],
    answers: Mapping[str, Answer],
    beside: Mapping[str, Floats],
    finding: Finding,
) -> Finding:
    """`finding`, which has not run yet, with its verdict, its references and a typical failure."""
    each, sign = scored(check, questions, answers), check.sign
    values = check.by_group(each)
    figure, (best, *impostors) = mean(values), beside
    impostor = max(impostors, key=lambda name: sign * beside[name].mean())
    notes = [
        x
        for name in check.prompts
        for x in exam.diagnose(questions[name], answers[name].readings, answers[name].first)
    ]
    if mean(sign * (values - beside[best])).low > check.leak:
        notes.append(
            "A likely leak: it scores far above the best that we can do from the same frames."
        )
    early = sign * (each[:KEPT] - check.threshold)
    order = np.argsort(early)
    episode = int(order[np.count_nonzero(early < 0) // 2])  # the median failure, or else the worst
    return replace(
        finding,
        verdict=check.verdict(figure),
        value=figure.value,
        low=figure.low,
        high=figure.high,
        values=values.tolist(),
        best={"name": best, "value": float(beside[best].mean())},
        impostor={"name": impostor, "value": float(beside[impostor].mean())},
        notes=list(dict.fromkeys(notes)),
        film=_film(exam, check, questions, answers, episode),
    )


def _film(
    exam: Exam,
    check: Check,
    questions: Mapping[str, Question],
    answers: Mapping[str, Answer],
    episode: int,
) -> dict[str, Array]:
    """The last frame shown and what followed, in truth and in the answer: for twins, both."""
    shown = [x for x in check.prompts if questions[x].steps == questions[check.prompts[0]].steps]
    panels: dict[str, Array] = {}
    for name in shown:
        question, twin = questions[name], f", {name}" * (len(shown) > 1)
        pair = {"truth": exam.true_film(question, episode), "answer": answers[name].first[episode]}
        panels |= {x + twin: np.concatenate([question.frames[episode, -1:], pair[x]]) for x in pair}
    return panels
