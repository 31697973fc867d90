"""An audit from end to end: ask, score, and set the references beside the result.

A prompt, held as a `Question`, is the first frames of some episodes. The model's prediction of the
rest is its answer, and a check scores one ability from the answers to a few prompts. References are
our own models, which answer the same prompts. A twin is a second model that runs back in time.
"""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import TypedDict, Unpack

import numpy as np

from wmlib.audit import folders, scoring
from wmlib.audit.calling import Batch
from wmlib.audit.checks import PROTOCOL, Answer, Check, Exam, Question, batches
from wmlib.audit.findings import Finding
from wmlib.audit.progress import Progress
from wmlib.audit.results import Audit
from wmlib.audit.sources import ModelSource, RunningModel
from wmlib.audit.worlds import AuditSettings, exam_of
from wmlib.errors import InputError, unknown

NOT_FITTED = ""  # the audit does not know what such a model was trained on
INSTRUMENTS = ("pixels", "latents")  # what the objects can be read from
NO_TWIN = "a built model is never fitted, and no backward twin was given"

QuestionsBySet = Mapping[str, list[Question]]  # by the name of the training set that they follow
Checks = str | Check | Sequence[str | Check] | None


class Options(TypedDict, total=False):
    """The keywords of `audit_ball` and `audit_lattice`."""

    checks: Checks
    arguments: Mapping[str, object] | None
    backward: object
    name: str | None
    train: int | None
    batch: int | None
    instrument: str | None


@dataclass(frozen=True)
class SetAnswers:
    """The answers that follow one training set."""

    trained_on: str
    by_prompt: Mapping[str, Answer | str]  # an answer, or why there is none
    instrument: str = "pixels"


@dataclass(frozen=True)
class Examiner:
    """Puts the questions to a model, fitting it first if it learns."""

    exam: Exam
    settings: AuditSettings
    questions: QuestionsBySet
    progress: Progress
    instrument: str | None  # None leaves the choice to what the model offers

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
        if self.exam.world == "ball" and model.instrument(self.instrument) == "latents":
            from wmlib.audit.ball.latents import LatentReader  # it needs torch, which is slow

            reader = LatentReader(model, self.settings)
            answers = {x.name: reader.answer(x, self._batches(x)) for x in questions}
            return SetAnswers(trained_on, answers, "latents")
        answers = {
            x.name: scoring.taken(self.exam, x, map(model.answer, self._batches(x)))
            for x in questions
        }
        return SetAnswers(trained_on, answers)

    def _batches(self, question: Question) -> Iterator[Batch]:
        for part in batches(question, self.settings.batch):
            frames = question.frames[part]
            actions = None if question.actions is None else question.actions[part]
            seed = self.settings.seed + part.start
            yield Batch(
                question.name, part, frames, actions, question.steps, question.temperature, seed
            )
            self.progress.update(len(frames) * question.steps)


def _chosen_checks(exam: Exam, given: Checks) -> list[Check]:
    """The built-in checks that are named, and then the reader's own."""
    items = [given] if isinstance(given, str | Check) else list(given or [])
    own = [_own_check(exam, item) for item in items if isinstance(item, Check)]
    text = " ".join(str(item) for item in items if not isinstance(item, Check))
    wanted = text.lower().replace(",", " ").split()
    known = [check.name for check in exam.checks]
    for name in wanted:
        if name not in (*known, "all"):
            raise unknown("check", name, known)
    if len({*known, *(check.name for check in own)}) < len(known) + len(own):
        raise InputError("A check of your own needs a name that no other check has.")
    everything = "all" in wanted or not (wanted or own)
    return [check for check in exam.checks if everything or check.name in wanted] + own


def _own_check(exam: Exam, check: Check) -> Check:
    """A reader's check, with the training set that its first prompt expects."""
    training = {prompt: ours.training for ours in exam.checks for prompt in ours.all_prompts}
    if isinstance(check.prompts, str) or not check.prompts:
        raise InputError(f"A check's prompts must be a tuple of names (got {check.prompts!r}).")
    for prompt in check.all_prompts:
        if prompt not in training:
            raise unknown("prompt", prompt, training)
    return replace(check, training=training[check.prompts[0]])


def _by_training_set(checks: list[Check], questions: Mapping[str, Question]) -> QuestionsBySet:
    by_set: dict[str, list[Question]] = {}
    for check in checks:
        asked = by_set.setdefault(check.training, [])
        asked += [questions[name] for name in check.all_prompts if questions[name] not in asked]
    return by_set


def _finding(
    exam: Exam,
    check: Check,
    questions: Mapping[str, Question],
    answers: SetAnswers,
    references: scoring.References | None,
) -> Finding:
    not_run = Finding(
        **vars(scoring.unmeasured(check)),
        question=check.question,
        ability=check.ability or f"pass {check.name}",
        curve=check.curve,
        watch=check.watch,
        trained_on=answers.trained_on,
        frames_shown=sorted({questions[prompt].frames.shape[1] for prompt in check.all_prompts}),
        own=check not in exam.checks,
    )
    if references is None:
        return replace(not_run, reason="not chosen")
    usable = {}
    for prompt in check.all_prompts:
        answer = answers.by_prompt[prompt]
        if isinstance(answer, str):
            return replace(not_run, reason=answer)
        usable[prompt] = answer
    return scoring.judged(exam, check, usable, references, not_run)


def audit(
    world: str,
    model: object,
    *,
    checks: Checks = None,
    arguments: Mapping[str, object] | None = None,
    backward: object = None,
    name: str | None = None,
    instrument: str | None = None,
    **given: object,
) -> Audit:
    """`audit_ball` or `audit_lattice`, by the world's name. `given` are `AuditSettings`."""
    stated = {key: value for key, value in given.items() if value is not None}
    settings = AuditSettings().but(**stated)
    exam = exam_of(world)
    chosen = _chosen_checks(exam, checks)
    folder = folders.export_at(model)
    if instrument not in (None, *INSTRUMENTS):
        raise unknown("instrument", instrument, INSTRUMENTS)
    if instrument == "latents" and (folder or world != "ball"):
        raise InputError("Only a ball model can be read from latents: not the gas, nor a folder.")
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
    own = [check for check in chosen if check not in exam.checks]
    for prompt in {prompt for check in own for prompt in check.all_prompts}:
        questions[prompt] = replace(questions[prompt], extras=("mass", "frames"))
    by_set = _by_training_set(chosen, questions)
    pool = ThreadPoolExecutor(1)  # the references are scored while the model works
    scoring_job = pool.submit(scoring.references, exam, settings.seed, chosen, questions)
    pool.shutdown(wait=False)
    if own:
        scoring_job.result()  # a fault in a reader's score shows before their model is run
    if folder:
        answers = {
            set_name: SetAnswers(NOT_FITTED, folders.read_answers(exam, folder, asked))
            for set_name, asked in by_set.items()
        }
    else:
        total = sum(len(q.frames) * q.steps for asked in by_set.values() for q in asked)
        with Progress(desc="frames", total=total, mininterval=1, delay=2) as bar:
            answers = Examiner(exam, settings, by_set, bar, instrument).examine(source, twin)
    references = scoring_job.result()

    findings = {}
    for check in (*exam.checks, *own):
        set_answers = answers.get(check.training, SetAnswers("", {}))
        findings[check.name] = _finding(
            exam, check, questions, set_answers, references.get(check.name)
        )
    return Audit(
        protocol=PROTOCOL,
        world=world,
        model=name,
        seed=settings.seed,
        episodes=settings.episodes,
        checks=findings,
        version=version("wmlib"),
        arguments={} if folder else source.recorded_arguments(),
        instrument=next(iter(answers.values())).instrument,
    )


def audit_ball(
    model: object, seed: int | None = None, episodes: int | None = None, **options: Unpack[Options]
) -> Audit:
    """Find out which properties of the ball's world a model has.

    Parameters
    ----------
    model
        A model with a method `dream`, or with `encode` and `imagine`: a class, a factory, a built
        object, or one of those as "FILE.py:NAME". It may also be a name or folder that `ball.load`
        takes, or a folder from `export`, with your answers in it.
    seed
        The seed of the prompts. It is 0, unless a folder says otherwise.
    episodes
        More episodes narrow the intervals. It is 200, unless a folder says otherwise.
    **options
        `checks` names the checks to run, and the default is "all". A list may also hold a `Check`
        of your own. `arguments` is a dictionary of keywords for a class or factory. `batch` is the
        number of episodes in one call of the model, 50 by default. `name` is what the report calls
        the model. `instrument` is "pixels", to score the frames of `dream`, or "latents", to score
        the latents of `imagine`. The default is "pixels" if the model has `dream`.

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


def prompts(world: str, seed: int = 0, episodes: int = 200) -> dict[str, Question]:
    """Draw the prompts of an audit or an export again, with their truth.

    Parameters
    ----------
    world
        "ball" or "lattice".
    seed, episodes
        As in the audit, or in the export's manifest.

    Returns
    -------
    dict
        Each `Question`, by name.
    """
    settings = AuditSettings(seed=seed, episodes=episodes)
    return exam_of(world).questions(settings.seed, settings.episodes)
