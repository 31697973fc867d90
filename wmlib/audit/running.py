"""An audit from end to end: ask, score, and set the references beside the result."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypedDict, Unpack

import numpy as np

from wmlib.arrays import Array, Floats
from wmlib.audit import folders, scoring
from wmlib.audit.calling import Batch
from wmlib.audit.checks import Check, Exam, Question
from wmlib.audit.progress import Progress
from wmlib.audit.results import Audit, Finding
from wmlib.audit.sources import ModelSource, RunningModel
from wmlib.audit.worlds import AuditSettings, exam_of
from wmlib.errors import InputError, unknown

NOT_FITTED = "whatever you trained it on"
NO_TWIN = "a built model is never fitted, and no backward twin was given"

QuestionsBySet = Mapping[str, list[Question]]  # by the name of the training set that they follow
ReferenceScores = dict[str, dict[str, Floats]]  # by check, and then by reference


class Options(TypedDict, total=False):
    """The keywords of `audit_ball` and `audit_lattice`."""

    checks: str | Sequence[str] | None
    arguments: Mapping[str, object] | None
    backward: object
    name: str | None
    train: int | None
    batch: int | None


@dataclass(frozen=True)
class SetAnswers:
    """The answers that follow one training set."""

    trained_on: str
    by_prompt: Mapping[str, scoring.Answer | str]  # an answer, or why there is none


@dataclass(frozen=True)
class Examiner:
    """Puts the questions to a model, fitting it first if it learns."""

    exam: Exam
    settings: AuditSettings
    questions: QuestionsBySet
    progress: Progress

    def examine(self, source: ModelSource, backward: ModelSource | None) -> dict[str, SetAnswers]:
        # The plain set goes last, so that whatever a class leaves behind is from that one.
        sets = [name for name in reversed(list(self.exam.trained_on)) if name in self.questions]
        answers = {}
        if backward and "reversed" in sets:
            sets.remove("reversed")
            answers = self._answer_sets(backward, ["reversed"], is_twin=True)
        if sets:
            answers |= self._answer_sets(source, sets, is_twin=False)
        return answers

    def _answer_sets(
        self, source: ModelSource, sets: list[str], is_twin: bool
    ) -> dict[str, SetAnswers]:
        if not source.surely_needs_fit():
            with source.in_place() as model:
                if not model.needs_fit():
                    return {name: self._answer_set(model, name, is_twin) for name in sets}
        answers = {}
        for name in sets:
            with source.in_copy(name) as model:
                answers[name] = self._answer_set(model, name, is_twin)
        return answers

    def _answer_set(self, model: RunningModel, set_name: str, is_twin: bool) -> SetAnswers:
        questions = self.questions[set_name]
        trained_on = NOT_FITTED
        if model.needs_fit():
            size = self.settings.train or self.exam.training_size
            _, videos = self.exam.training(set_name, self.settings.seed, size)["frames"]
            self.progress.set_description(f"fitting {set_name}", refresh=False)
            model.fit(set_name, np.array(videos))
            self.progress.set_description("frames", refresh=False)
            trained_on = f"{size} {self.exam.trained_on[set_name]}"
        elif set_name == "reversed" and not is_twin:
            return SetAnswers(trained_on, {question.name: NO_TWIN for question in questions})
        answers = {
            question.name: scoring.taken(self.exam, question, self._ask(model, question))
            for question in questions
        }
        return SetAnswers(trained_on, answers)

    def _ask(self, model: RunningModel, question: Question) -> Iterator[Array]:
        for part in scoring.batches(question, self.settings.batch):
            frames = question.frames[part]
            actions = None if question.actions is None else question.actions[part]
            seed = self.settings.seed + part.start
            yield model.answer(
                Batch(question.name, frames, actions, question.steps, question.temperature, seed)
            )
            self.progress.update(len(frames) * question.steps)


def _chosen_checks(exam: Exam, names: str | Sequence[str] | None) -> list[Check]:
    text = names if isinstance(names, str) else " ".join(names or [])
    wanted = text.lower().replace(",", " ").split()
    known = [check.name for check in exam.checks]
    for name in wanted:
        if name not in known:
            raise unknown("check", name, known)
    return [check for check in exam.checks if check.name in wanted or not wanted]


def _by_training_set(checks: list[Check], questions: Mapping[str, Question]) -> QuestionsBySet:
    by_set: dict[str, list[Question]] = {}
    for check in checks:
        asked = by_set.setdefault(check.training, [])
        asked += [questions[name] for name in check.prompts if questions[name] not in asked]
    return by_set


def _finding(
    exam: Exam,
    check: Check,
    questions: Mapping[str, Question],
    answers: SetAnswers,
    references: ReferenceScores,
) -> Finding:
    shown = sorted({questions[prompt].frames.shape[1] for prompt in check.prompts})
    not_run = Finding(
        check.question, check.figure, check.needs, check.threshold, answers.trained_on, shown
    )
    if check.name not in references:
        return replace(not_run, reason="not chosen")
    usable = {}
    for prompt in check.prompts:
        answer = answers.by_prompt[prompt]
        if isinstance(answer, str):
            return replace(not_run, reason=answer)
        usable[prompt] = answer
    return scoring.judged(exam, check, questions, usable, references[check.name], not_run)


def audit(
    world: str,
    model: object,
    *,
    checks: str | Sequence[str] | None = None,
    arguments: Mapping[str, object] | None = None,
    backward: object = None,
    name: str | None = None,
    **given: object,
) -> Audit:
    """`audit_ball` or `audit_lattice`, by the world's name. `given` are `AuditSettings`."""
    stated = {key: value for key, value in given.items() if value is not None}
    settings = AuditSettings().but(**stated)
    exam = exam_of(world)
    chosen = _chosen_checks(exam, checks)
    folder = folders.export_at(model)
    twin = None
    if folder:
        if arguments or backward:
            raise InputError("A folder of answers takes no arguments and no backward twin.")
        settings = folders.exported_settings(folder, world, settings, stated)
        name = name or folder.name
    else:
        source = ModelSource(model, arguments or {}, exam, settings.seed)
        name = name or source.name
        if backward is None:
            backward = source.twin
    if backward is not None:
        if "reversed" not in exam.trained_on:
            raise InputError(f"No check of the {world} runs backward.")
        twin = ModelSource(backward, {}, exam, settings.seed)

    questions = exam.questions(settings.seed, settings.episodes)
    by_set = _by_training_set(chosen, questions)
    pool = ThreadPoolExecutor(1)  # the references are scored while the model works
    scoring_job = pool.submit(scoring.references, exam, settings.seed, chosen, questions)
    pool.shutdown(wait=False)
    if folder:
        answers = {
            set_name: SetAnswers(NOT_FITTED, folders.read_answers(exam, folder, asked))
            for set_name, asked in by_set.items()
        }
    else:
        total = sum(len(q.frames) * q.steps for asked in by_set.values() for q in asked)
        with Progress(desc="frames", total=total, leave=False, mininterval=1, delay=2) as bar:
            answers = Examiner(exam, settings, by_set, bar).examine(source, twin)
    references = scoring_job.result()

    findings = {}
    for check in exam.checks:
        set_answers = answers.get(check.training, SetAnswers("", {}))
        findings[check.name] = _finding(exam, check, questions, set_answers, references)
    return Audit(world, name, settings.seed, settings.episodes, findings)


def audit_ball(
    model: object, seed: int | None = None, episodes: int | None = None, **options: Unpack[Options]
) -> Audit:
    """Find out which properties of the ball's world a model has.

    Parameters
    ----------
    model
        A model with a method `dream`: a class, a factory, a built object, or one of those as
        "FILE.py:NAME". It may also be a name or folder that `ball.load` takes, or a folder from
        `export`, with your answers in it.
    seed
        The seed of the prompts. It is 0, unless a folder says otherwise.
    episodes
        More episodes narrow the intervals. It is 200, unless a folder says otherwise.
    **options
        `checks` names the checks to run, and the default is all. `arguments` is a dictionary of
        keywords for a class or factory. `batch` is the number of episodes in one call of the
        model, 50 by default. `name` is what the report calls the model.

    Returns
    -------
    Audit
        Each check's verdict, figure and interval. It prints as a table.
    """
    return audit("ball", model, seed=seed, episodes=episodes, **options)


def audit_lattice(
    model: object, seed: int | None = None, episodes: int | None = None, **options: Unpack[Options]
) -> Audit:
    """Find out which properties of the lattice gas a model has.

    Parameters
    ----------
    model
        A model with a method `predict` or `rollout`: a class, a factory, a built object, or one
        of those as "FILE.py:NAME". A class that has `fit` is made and fitted afresh for each
        training set. It may also be a name that `Study.model` lists, or a folder from `export`,
        with your answers in it.
    seed
        The seed of the training sets and the prompts. It is 0, unless a folder says otherwise.
    episodes
        More episodes narrow the intervals. It is 200, unless a folder says otherwise.
    **options
        `checks`, `arguments`, `batch` and `name` are as in `audit_ball`. `train` is the number of
        videos in each training set, 200 by default. `backward` is a second model that runs back
        in time, which a model that is never fitted needs for the check `past`.

    Returns
    -------
    Audit
        Each check's verdict, figure and interval. It prints as a table.
    """
    return audit("lattice", model, seed=seed, episodes=episodes, **options)
