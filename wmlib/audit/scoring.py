"""From answers to verdicts. Every kind of model takes this one path.

An answer is a model's prediction for one prompt, with the objects read off it. A check, and each of
its parts, is a measure: it scores each episode, and the mean is its figure. References are our own
models: the best that we can do, and those that lack the ability. For a model that is read from
latents, the best is its ceiling, which is the true future read in the same way. `checks.py` and
`findings.py` explain the other words.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from wmlib.arrays import Array, Booleans, Floats, as_numbers
from wmlib.audit.checks import Answer, Check, Exam, Measure, Question, joined
from wmlib.audit.findings import Figure, Finding, Record
from wmlib.errors import InputError
from wmlib.statistics import Estimate, mean, share

KEPT = 12  # answers to each prompt whose frames are kept, for a film
CLEARLY = 0.2  # "in part" needs this share of the way from a lacking reference to the best
LEAK = "A likely leak: it scores far above the best that we can do from the same frames."
POOR_CEILING = "its ceiling does not pass either, so the encoder or the read-out is the limit"
DRAWN = "The model draws nothing: its panel is our drawing of what the read-out finds. "


@dataclass(frozen=True, eq=False)
class Scores:
    """One model on one measure."""

    values: Floats  # (episodes,), and NaN where an object was lost
    frames: Floats | None  # (episodes, steps), if the measure has a time course

    @property
    def by_frame(self) -> list[float | None] | None:
        """The mean score at each predicted frame, over the episodes that are not lost."""
        if self.frames is None:
            return None
        return np.ma.masked_invalid(self.frames).mean(axis=0).tolist()

    def as_reference(self, name: str) -> Record:
        """These scores as a report records a reference's. The value is None if all are lost."""
        value = np.ma.masked_invalid(self.values).mean(keepdims=True).tolist()[0]
        return {"name": name, "value": value, "by_frame": self.by_frame}


@dataclass(frozen=True)
class References:
    """Our own models on one check."""

    best_name: str
    best: dict[str, Scores]  # by the name of the check, or of a part
    lacking: dict[str, Scores]  # by the model's name


def taken(exam: Exam, question: Question, parts: Iterable[Array], name: str = "") -> Answer:
    """Read an answer that comes in batches, so that it is never held whole."""
    name = name or f"The answer to {question.name!r}"
    readings = []
    first: list[Array] = []
    done = 0
    for part in parts:
        frames = exam.clean(name, part)
        readings.append(exam.read(question, slice(done, done + len(frames)), frames))
        first += list(frames[: KEPT - len(first)].copy())
        done += len(frames)
    return Answer(question, joined(readings), np.array(first))


def scored(measure: Measure, answers: Mapping[str, Answer]) -> Scores:
    """A measure's value for each of its episodes."""
    needed = [answers[name] for name in measure.prompts]
    what = f"The score of {measure.name!r}"
    with np.errstate(all="ignore"):  # NaN marks what was lost, and is expected
        scores = as_numbers(what, measure.score(*needed), "biuf").astype(float)
        if scores.ndim not in (1, 2) or len(scores) not in [len(x.question.frames) for x in needed]:
            raise InputError(f"{what} must be (episodes,) or (episodes, steps): {scores.shape}.")
        first, step = measure.every
        scores = scores[first::step]
        if scores.ndim == 1:
            return Scores(scores.clip(*measure.limits), None)
        return Scores(measure.over_frames(scores, axis=1).clip(*measure.limits), scores)


def references(
    exam: Exam, seed: int, checks: Sequence[Check], questions: Mapping[str, Question]
) -> dict[str, References]:
    """The references' scores for each check, by its name."""
    models = exam.references(seed, questions)
    best = next(iter(models))

    @cache
    def answer(model: str, prompt: str) -> Answer:
        return Answer(questions[prompt], models[model](questions[prompt]))

    def scores(model: str, measure: Measure) -> Scores:
        return scored(measure, {prompt: answer(model, prompt) for prompt in measure.prompts})

    return {
        check.name: References(
            best,
            {measure.name: scores(best, measure) for measure in (check, *check.parts)},
            {model: scores(model, check) for model in check.lacking},
        )
        for check in checks
    }


def unmeasured(measure: Measure, reason: str = "") -> Figure:
    """A measure's figure before it is run."""
    return Figure(
        figure=measure.figure,
        needs="≥" if measure.sign > 0 else "≤",
        threshold=measure.threshold,
        reason=reason,
        cap=measure.cap if np.isfinite(measure.cap) else None,
        advice=measure.advice,
    )


def _figure(measure: Measure, scores: Scores, references: References) -> Figure:
    """The mean of the episodes that are not lost, with its interval and its verdict."""
    values = np.ma.masked_invalid(scores.values)
    figure = replace(
        unmeasured(measure),
        verdict="unclear",
        values=values.tolist(),
        best=references.best[measure.name].as_reference(references.best_name),
    )
    if values.count() < 2:
        return figure
    value, low, high = np.clip(list(mean(values.compressed())), *measure.limits).tolist()
    verdict = measure.verdict(Estimate(value, low, high))
    return replace(figure, verdict=verdict, value=value, low=low, high=high)


def _under_ceiling(
    measure: Measure, figure: Figure, ours: Scores, references: References
) -> Figure:
    """A verdict from latents stands if the ceiling passes, or if the model is clearly worse."""
    best = references.best[measure.name]
    ceiling = _figure(measure, best, references)
    figure = replace(figure, ceiling=ceiling.value)
    # The read-out could have added all of the ceiling's error, so that much is forgiven.
    shortfall = measure.sign * (best.values - ours.values)
    # The better of the two limits, or 0 if that side has none.
    perfect = np.nan_to_num(measure.limits[measure.sign > 0], posinf=0, neginf=0)
    tolerance = abs(measure.threshold - perfect)
    clearly_worse = np.isfinite(shortfall).all() and mean(shortfall).low > tolerance
    if ceiling.verdict == "pass" or (clearly_worse and figure.verdict == "fail"):
        return figure
    return replace(figure, verdict="unclear", reason=POOR_CEILING)


def _lost(lost: Booleans) -> Figure:
    """The true objects never vanish, so any loss fails, and none can improve a verdict."""
    value, low, high = share(lost)
    return Figure(
        figure="the share of episodes with a frame in which an object cannot be read",
        needs="≤",
        threshold=0,
        verdict="fail",
        value=value,
        low=low,
        high=high,
        values=lost.astype(float).tolist(),
        advice="Figures leave those episodes out. If the object fades as it moves, give its pixels"
        " more weight in the loss, or train on longer rollouts.",
    )


def _grade(check: Check, verdict: str, ours: Scores, references: References) -> str:
    """How much of the ability a model shows: "has", "in part", "no sign" or "unclear"."""
    if verdict != "fail":
        return "has" if verdict == "pass" else "unclear"

    def merit(scores: Scores) -> Floats:
        """Each episode's score, signed so that more is better. A lost one gets the worst."""
        values = check.progress(scores.frames, axis=1) if check.progress else scores.values
        return check.sign * np.where(np.isnan(values), check.cap, values)

    best = merit(references.best[check.name])
    for lacking in map(merit, references.lacking.values()):
        with np.errstate(invalid="ignore"):  # a lost episode with no cap is infinitely bad
            lead = merit(ours) - lacking
        if not np.isfinite(lead).all() or mean(lead).low <= CLEARLY * abs(np.mean(best - lacking)):
            return "no sign"
    return "in part"


def _film(
    exam: Exam, measure: Measure, scores: Scores, answers: Mapping[str, Answer]
) -> dict[str, Array]:
    """The truth beside the answer, from the last frame shown, for each prompt of one length."""
    first, step = measure.every
    episodes = range(first, min(KEPT, first + step * len(scores.values)), step)
    margins = measure.sign * (scores.values[: len(episodes)] - measure.threshold)
    margins = np.nan_to_num(margins, nan=-np.inf)
    median_failure = np.count_nonzero(margins < 0) // 2  # with no failure, the worst episode
    episode = episodes[np.argsort(margins)[median_failure]]
    panels = {}
    for name in measure.prompts:
        question, made = answers[name].question, answers[name].first
        if made is not None and question.steps == answers[measure.prompts[0]].question.steps:
            last = question.frames[episode, -1:]
            panels[f"truth, {name}"] = np.concatenate([last, exam.true_film(question, episode)])
            panels[f"answer, {name}"] = np.concatenate([last, made[episode]])
    return panels


def judged(
    exam: Exam,
    check: Check,
    answers: Mapping[str, Answer],
    references: References,
    finding: Finding,
) -> Finding:
    """Run one check: a copy of the blank `finding`, filled in with all that the answers show."""
    ceilings = {name: x.ceiling for name, x in answers.items() if x.ceiling}
    has_pixels = not ceilings
    if check.pixels and not has_pixels:
        return replace(finding, reason="it needs pixels")
    measures: dict[str, Measure] = {"value": check} | {part.name: part for part in check.parts}
    if ceilings:
        best = {x.name: scored(x, ceilings) for x in measures.values() if not x.pixels}
        references = replace(references, best_name="the ceiling", best=best)
        finding = replace(finding, watch=DRAWN + finding.watch)
    scores = {}
    figures = {}
    for name, measure in measures.items():
        if measure.pixels and not has_pixels:
            figures[name] = unmeasured(measure, "it needs pixels")
            continue
        scores[name] = scored(measure, answers)
        figures[name] = _figure(measure, scores[name], references)
        if ceilings:
            figures[name] = _under_ceiling(measure, figures[name], scores[name], references)
    # Which episodes are lost, by the measure that loses the most.
    lost = max((~np.isfinite(each.values) for each in scores.values()), key=np.mean)
    if lost.any():
        figures["lost"] = _lost(lost)

    verdicts = [figure.verdict for figure in figures.values()]
    verdict = next(x for x in ("fail", "unclear", "pass") if x in verdicts)
    decided_by = [name for name in figures if figures[name].verdict == verdict != "pass"]
    filmed = next((name for name in decided_by if name in scores), "value")
    ours = scores["value"]

    notes = []
    for name in check.all_prompts:
        notes += answers[name].notes + exam.diagnose(answers[name])
    lead = check.sign * (ours.values - references.best[check.name].values)
    if np.isfinite(lead).all() and mean(lead).low > check.leak:
        notes.append(LEAK)

    reason = max((figures[name].reason for name in decided_by), default="")
    finding = replace(finding, **vars(figures.pop("value")))
    if check.signed and finding.value is not None:
        signed = np.nanmean(check.signed(*(answers[name] for name in check.prompts)), axis=0)
        finding = replace(finding, signed=signed.item(0), direction=check.direction.format(*signed))
    return replace(
        finding,
        verdict=verdict,
        reason=reason,
        grade=_grade(check, verdict, ours, references),
        decided_by=decided_by,
        parts=figures,
        lost=float(lost.mean()),
        by_frame=ours.by_frame,
        impostor=references.lacking[check.lacking[0]].as_reference(check.lacking[0]),
        notes=list(dict.fromkeys(notes)),
        film=_film(exam, measures[filmed], scores[filmed], answers),
    )
