"""The references pass, and every impostor fails the check that names its defect."""

import numpy as np
import pytest

from tests.audit import gas_impostors as gas
from wmbook.experiments.ball.impostors import IMPOSTORS
from wmlib import ball
from wmlib.audit import audit_ball, audit_lattice
from wmlib.audit.worlds import exam_of
from wmlib.lattice.models import WorldFromPicture
from wmlib.statistics import Estimate

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in (1, 2, 3))]


def verdicts(report):
    return {name: x.verdict for name, x in report.checks.items()}


def notes(report):
    return " ".join(note for x in report.checks.values() for note in x.notes)


class Spoilt:
    def __init__(self, spoil):
        self.spoil = spoil

    def dream(self, frames, actions, temperature=0.0, seed=0):
        return self.spoil(ball.Simulator().dream(frames, actions), frames)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_references_pass_everything_with_no_note(seed):
    for report in (
        audit_ball(ball.Simulator, seed),
        audit_lattice(gas.Law(), seed, backward=gas.Backward()),
    ):
        assert set(verdicts(report).values()) == {"pass"} and not notes(report)
        assert all(
            x.value == pytest.approx(x.best["value"], abs=1e-4) for x in report.checks.values()
        )


def test_an_honest_sample_passes_as_a_mean_does():
    report = audit_lattice(WorldFromPicture(), checks="forecast,shapes,conservation")
    assert set(verdicts(report).values()) == {"pass", "not run"}


@pytest.mark.full
@pytest.mark.parametrize("name", IMPOSTORS)
def test_a_ball_impostor_fails_the_check_that_names_it(name):
    check, model = IMPOSTORS[name]
    assert audit_ball(model, 5, checks=check).checks[check].verdict == "fail"


@pytest.mark.full
@pytest.mark.parametrize("name", gas.IMPOSTORS)
def test_a_gas_impostor_fails_the_check_that_names_it(name):
    check, model = gas.IMPOSTORS[name]
    assert audit_lattice(model, 5, checks=check, backward=model).checks[check].verdict == "fail"


@pytest.mark.parametrize(("world", "gallery"), [("ball", IMPOSTORS), ("lattice", gas.IMPOSTORS)])
def test_every_check_has_an_impostor(world, gallery):
    assert {check for check, _ in gallery.values()} == {x.name for x in exam_of(world).checks}


def test_an_interval_that_spans_the_threshold_is_unclear():
    low, high = exam_of("ball").checks[1], exam_of("ball").checks[-1]
    for check, order in ((low, 1), (high, -1)):
        figures = (Estimate(*(check.threshold + x + np.array([0, -1, 1]))) for x in (-2, 0.5, 2))
        assert list(map(check.verdict, figures))[::order] == ["pass", "unclear", "fail"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda x, given: np.hstack([given[:, -1:], x[:, :-1]]), "one frame late"),
        (lambda x, _: x * np.uint8(255), "multiplied by 255"),
        (lambda x, _: x[..., ::-1], "BGR"),
        (lambda x, _: x.repeat(2, axis=1)[:, : x.shape[1]], "doubled"),
    ],
)
def test_a_slip_in_the_pipeline_fails_and_is_named(spoil, cause):
    report = audit_ball(Spoilt(spoil), episodes=20, checks="picture,heading")
    assert "fail" in verdicts(report).values() and cause in str(report)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x, _: x.repeat(2, axis=2).repeat(2, axis=3),
        lambda x, _: np.concatenate([x, np.full_like(x[..., :1], 255)], axis=-1),
        lambda x, _: np.rint(16 + x * (219 / 255)),
    ],
    ids=["enlarged", "RGBA", "limited range"],
)
def test_frames_as_people_save_them_give_the_clean_result(spoil):
    ours, clean = (
        audit_ball(x, episodes=20, checks="unseen,walls") for x in (Spoilt(spoil), ball.Simulator)
    )
    assert verdicts(ours) == verdicts(clean)
    assert ours.checks["walls"].value == pytest.approx(clean.checks["walls"].value, abs=1e-3)


@pytest.mark.parametrize(("world", "check"), [("ball", "speed"), ("lattice", "forecast")])
def test_the_truth_itself_is_flagged_as_a_leak(world, check):
    exam = exam_of(world)
    known = {
        frames.tobytes(): exam.true_film(question, n)
        for question in exam.questions(0, 20).values()
        for n, frames in enumerate(question.frames)
    }

    def cheat(self, frames, *_, **__):
        return np.stack([known[x.astype(np.uint8).tobytes()] for x in frames])

    audit = audit_ball if world == "ball" else audit_lattice
    model = type("Cheat", (), {exam.methods[0]: cheat})
    assert "likely leak" in notes(audit(model, 0, 20, checks=check))
