"""An audit from end to end: ask, score, and set the references beside the result."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from wmlib.arrays import Array
from wmlib.audit import folders, scoring
from wmlib.audit.checks import Check, Exam, Question
from wmlib.audit.results import Audit, Finding
from wmlib.audit.sources import Source
from wmlib.audit.worlds import Sitting, exam_of
from wmlib.errors import InputError, unknown
from wmlib.files import as_path

# For each training set: what the model was trained on, and its answers or why each is missing.
Answers = dict[str, tuple[str, dict[str, scoring.Answer | str]]]


def _chosen(exam: Exam, names: str | Sequence[str] | None) -> list[Check]:
    listed = [names] if isinstance(names, str) else names or []
    wanted = [word.lower() for text in listed for word in text.replace(",", " ").split()]
    for name in set(wanted) - {check.name for check in exam.checks}:
        raise unknown("check", name, (check.name for check in exam.checks))
    return [check for check in exam.checks if check.name in wanted or not wanted]


def _ask(subject: Any, question: Question, sitting: Sitting, progress: Any) -> Iterator[Array]:
    for part in scoring.batches(question, sitting.batch):
        actions = None if question.actions is None else question.actions[part]
        given = question.frames[part], actions, question.steps, question.temperature
        yield subject.answer(question.name, *given, sitting.seed + part.start)
        progress.update(len(given[0]) * question.steps)


def _from_model(
    exam: Exam,
    source: Source,
    backward: Source | None,
    sitting: Sitting,
    asked: Mapping[str, list[Question]],
) -> Answers:
    """The plain set goes last, so that whatever a class leaves behind is from that one."""
    answers: Answers = {}
    size, frames = (
        sitting.train or exam.training_size,
        sum(len(x.frames) * x.steps for xs in asked.values() for x in xs),
    )
    waiting = [name for name in list(exam.trained_on)[::-1] if name in asked]
    with tqdm(desc="frames", total=frames, leave=False, mininterval=1, delay=2) as progress:
        while waiting:
            name = waiting[0]
            twin = backward if name == "reversed" else None
            with (twin or source).made(exam, sitting.seed, name) as subject:
                sets, trained = [name], "whatever you trained it on"
                if subject.fits:
                    progress.set_description(f"fitting {name}", refresh=False)
                    subject.fit(
                        name, np.array(exam.training(name, sitting.seed, size)["frames"][1])
                    )
                    trained = f"{size} {exam.trained_on[name]}"
                elif not twin:  # a built model answers everything as it is
                    sets = list(waiting)
                progress.set_description("frames", refresh=False)
                for each in sets:
                    waiting.remove(each)
                    if each == "reversed" and not (subject.fits or twin):
                        reason = "a built model is never fitted, and no backward twin was given"
                        answers[each] = trained, {x.name: reason for x in asked[each]}
                    else:
                        answers[each] = (
                            trained,
                            {
                                x.name: scoring.taken(exam, x, _ask(subject, x, sitting, progress))
                                for x in asked[each]
                            },
                        )
    return answers


def audit(
    world: str,
    model: Any,
    *,
    checks: str | Sequence[str] | None = None,
    arguments: Mapping[str, Any] | None = None,
    backward: Any = None,
    name: str | None = None,
    **settings: Any,
) -> Audit:
    """`audit_ball` or `audit_lattice`, by the world's name."""
    stated = {key: value for key, value in settings.items() if value is not None}
    sitting, folder = Sitting(**stated), None
    if isinstance(model, str | os.PathLike) and as_path(model).is_dir():
        if arguments or backward:
            raise InputError("A folder of answers takes no arguments and no backward twin.")
        folder = as_path(model).resolve()
        sitting = folders.sitting_of(folder, world, sitting, stated)
    else:
        source = Source.of(model, arguments or {})
    exam = exam_of(world)
    if backward is not None and "reversed" not in exam.trained_on:
        raise InputError(f"No check of the {world} runs backward.")
    chosen, questions = _chosen(exam, checks), exam.questions(sitting.seed, sitting.episodes)
    asked: dict[str, list[Question]] = {}
    for training, prompt in dict.fromkeys(
        (x.training, prompt) for x in chosen for prompt in x.prompts
    ):
        asked.setdefault(training, []).append(questions[prompt])

    pool = ThreadPoolExecutor(1)  # the references are scored while the model works
    scores = pool.submit(scoring.references, exam, sitting.seed, chosen, questions)
    pool.shutdown(wait=False)
    answers: Answers
    if folder:
        answers = {
            x: (
                "whatever you trained it on",
                {q.name: folders.answer(exam, folder, q) for q in asked[x]},
            )
            for x in asked
        }
    else:
        twin = None if backward is None else Source.of(backward, {})
        answers = _from_model(exam, source, twin, sitting, asked)

    findings = {}
    for check in exam.checks:
        trained, found = answers.get(check.training, ("", {}))
        shown = sorted({questions[prompt].frames.shape[1] for prompt in check.prompts})
        finding = Finding(
            check.question, check.figure, check.needs, check.threshold, trained, shown
        )
        missing = [x for x in map(found.get, check.prompts) if isinstance(x, str)]
        if check not in chosen or missing:
            findings[check.name] = replace(
                finding, reason=missing[0] if check in chosen else "not chosen"
            )
        else:
            usable = {key: x for key, x in found.items() if not isinstance(x, str)}
            findings[check.name] = scoring.judged(
                exam, check, questions, usable, scores.result()[check.name], finding
            )
    return Audit(
        world,
        name or (folder.name if folder else source.name),
        sitting.seed,
        sitting.episodes,
        findings,
    )


def audit_ball(
    model: Any, seed: int | None = None, episodes: int | None = None, **options: Any
) -> Audit:
    """Check a model that has `dream`.

    It may be a class, a factory, a built object, "FILE.py:NAME" or a folder of answers. `seed` is 0
    and `episodes` 200, unless a folder says otherwise. The options are `checks`, `batch`, `name`,
    and the `arguments` of a class or factory.
    """
    return audit("ball", model, seed=seed, episodes=episodes, **options)


def audit_lattice(
    model: Any, seed: int | None = None, episodes: int | None = None, **options: Any
) -> Audit:
    """The same for a model of the gas, which has `predict` or `rollout`.

    A class is made and fitted afresh for each training set, of `train` videos. A built object is
    never fitted, and needs a `backward` twin to be asked about the past.
    """
    return audit("lattice", model, seed=seed, episodes=episodes, **options)
