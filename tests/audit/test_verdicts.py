"""The references pass, each impostor fails the check that names it, and slips are named."""

import numpy as np
import pytest

from wmbook.experiments.ball.impostors import IMPOSTORS
from wmbook.experiments.lattice import impostors as gas
from wmlib import ball
from wmlib.audit import audit_ball, audit_lattice, prompts, scoring
from wmlib.audit.worlds import exam_of
from wmlib.lattice.models import WorldFromPicture
from wmlib.statistics import Estimate

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in (1, 2, 3))]


def verdicts(report):
    return {name: x.verdict for name, x in report.checks.items()}


def notes(report):
    return list(dict.fromkeys(note for x in report.checks.values() for note in x.notes))


class Spoilt:
    """A ball model whose frames pass through `spoil`, and its actions through `act`."""

    def __init__(self, spoil=lambda made, shown: made, act=lambda x: x, model=None):
        self.spoil, self.act, self.model = spoil, act, model or ball.Simulator()

    def dream(self, frames, actions, temperature=0.0, seed=0):
        return self.spoil(self.model.dream(frames, self.act(actions)), frames)


def spoilt_gas(spoil):
    return gas.Law(lambda made, shown, rng: spoil(made, shown))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_references_pass_everything_with_no_note(seed):
    for report in (
        audit_ball(ball.Simulator, seed),
        audit_lattice(gas.Law(), seed, backward=gas.Backward()),
    ):
        assert set(verdicts(report).values()) == {"pass"} and not notes(report)
        assert report.fix_first is None
        for check in report.checks.values():
            assert (check.grade, check.lost, check.decided_by) == ("has", 0, [])
            for x in (check, *check.parts.values()):
                assert x.value == pytest.approx(x.best["value"], abs=1e-4)
            # What stands beside the best really lacks the ability.
            assert (check.impostor["value"] > check.threshold) == (check.needs == "≤")


def test_an_honest_sample_passes_as_a_mean_does():
    report = audit_lattice(WorldFromPicture(), checks="forecast,shapes,conservation")
    assert set(verdicts(report).values()) == {"pass", "not run"} and not notes(report)


@pytest.mark.full
@pytest.mark.parametrize("name", IMPOSTORS)
def test_a_ball_impostor_fails_the_check_that_names_it(name):
    check, model = IMPOSTORS[name]
    report = audit_ball(model, 5, checks=check)
    assert report.checks[check].verdict == "fail"
    assert bool(notes(report)) == (name in ("late", "left for right", "slow to act"))


@pytest.mark.full
@pytest.mark.parametrize("name", gas.IMPOSTORS)
def test_a_gas_impostor_fails_the_check_that_names_it(name):
    check, model = gas.IMPOSTORS[name]
    report = audit_lattice(model, 5, checks=check, backward=model)
    assert report.checks[check].verdict == "fail" and not notes(report)


@pytest.mark.parametrize(("world", "gallery"), [("ball", IMPOSTORS), ("lattice", gas.IMPOSTORS)])
def test_every_check_has_an_impostor(world, gallery):
    assert {check for check, _ in gallery.values()} == {x.name for x in exam_of(world).checks}


def test_an_interval_that_spans_the_threshold_is_unclear():
    low, high = exam_of("ball").checks[1], exam_of("ball").checks[-1]
    for check, order in ((low, 1), (high, -1)):
        figures = (Estimate(*(check.threshold + x + np.array([0, -1, 1]))) for x in (-2, 0.5, 2))
        assert list(map(check.verdict, figures))[::order] == ["pass", "unclear", "fail"]


def test_a_negative_count_is_no_fault_of_the_total():
    report = audit_lattice(gas.IMPOSTORS["in debt"][1], episodes=20, checks="conservation,range")
    assert report.checks["conservation"].value < 1e-5
    assert (verdicts(report)["conservation"], report.fix_first) == ("pass", "range")


def test_a_leak_is_given_frame_by_frame_and_with_its_direction():
    report = audit_lattice(gas.IMPOSTORS["leaking"][1], episodes=20, checks="conservation")
    check = report.checks["conservation"]
    assert check.by_frame == pytest.approx(1 - 0.999 ** np.arange(28), abs=1e-5)
    assert check.value == pytest.approx(check.by_frame[-1]) == 1 - check.signed
    assert "end with 0.973 of the gas" in " ".join(report.summary)


def test_tracking_half_a_film_is_told_from_an_even_grey():
    def grey_from(frame):
        def spoil(made, shown):
            made[:, frame:] = made[:, frame:].mean(axis=(2, 3), keepdims=True)
            return made

        return audit_lattice(spoilt_gas(spoil), episodes=20, checks="forecast").checks["forecast"]

    half, grey = grey_from(14), grey_from(0)
    assert (half.grade, grey.grade) == ("in part", "no sign")
    assert min(half.by_frame[:14]) > 0.99 and max(half.by_frame[14:]) < 0.1


@pytest.mark.parametrize(
    ("name", "grades", "words"),
    [
        ("slow", ("in part", "has"), "0.80 of the true speed"),
        ("one speed", ("no sign", "no sign"), "0.00 of its true effect"),
    ],
)
def test_slowness_is_told_from_blindness_to_colour(name, grades, words):
    report = audit_ball(IMPOSTORS[name][1], episodes=40, checks="speed,repaint")
    assert (report.checks["speed"].grade, report.checks["repaint"].grade) == grades
    assert words in " ".join(report.summary) and report.fix_first == "speed"


@pytest.mark.parametrize(
    ("name", "check", "part"),
    [
        ("trailing", "picture", "trail"),
        ("soft ceiling", "walls", "ceiling"),
        ("deaf after 40 steps", "horizon", "paddle"),
    ],
)
def test_a_part_decides_alone_and_is_named(name, check, part):
    report = audit_ball(IMPOSTORS[name][1], episodes=60, checks=check)
    assert report.checks[check].decided_by == [part]
    assert f"its part “{part}”" in report.summary[-2]


def test_losing_the_hard_episodes_improves_no_verdict():
    def hide_the_ball(made, shown):
        made[::5, -1, :60] = made[0, 0, 0, 0]  # every fifth episode is a bounce off the left wall
        return made

    def blunder(made, shown):
        made[::5] = shown[::5, -1:]
        return made

    hard, lost = (
        audit_ball(Spoilt(x), episodes=20, checks="walls").checks["walls"]
        for x in (blunder, hide_the_ball)
    )
    assert (hard.verdict, lost.verdict, lost.decided_by) == ("fail", "fail", ["lost"])
    assert lost.value < 0.1 and lost.n == 40 and lost.values[::5] == [None] * 10
    assert lost.lost >= 0.2 and 0 <= lost.parts["lost"].low < lost.parts["lost"].high <= 1


def test_a_ball_that_cannot_be_read_is_the_first_thing_to_fix():
    blank = Spoilt(lambda made, shown: np.full_like(made, 18))
    report = audit_ball(blank, episodes=20, checks="picture,heading,actions")
    assert [report.checks[x].lost for x in ("heading", "actions")] == [1, 1]
    assert report.checks["heading"].value is None and not notes(report)
    assert "cannot be read in 100.0%" in report.summary[-2] and "unreadable" in str(report)
    assert "<wm-player" in report._repr_html_()


def late(frames, repeating):
    def spoil(made, shown):
        start = shown[:, -1:].repeat(frames, axis=1) if repeating else shown[:, -frames:]
        return np.hstack([start, made])[:, : made.shape[1]]

    return spoil


def in_text_order(made, shown):
    return made[sorted(range(len(made)), key=str)]


SHARED_SLIPS = [
    (late(1, repeating=True), "one frame late"),
    (late(2, repeating=False), "two frames late"),
    (late(3, repeating=True), "three frames late"),
    (lambda x, _: x.repeat(2, axis=1)[:, : x.shape[1]], "doubled"),
    (lambda x, _: x[:, :, ::-1], "upside down"),
    (lambda x, _: x[:, :, :, ::-1], "mirrored"),
    (lambda x, _: x.swapaxes(2, 3), "transposed"),
    (in_text_order, "another order"),
]
BALL_SLIPS = [
    *(({"spoil": spoil}, cause) for spoil, cause in SHARED_SLIPS),
    ({"spoil": lambda x, _: x * np.uint8(255)}, "multiplied by 255"),
    ({"spoil": lambda x, _: x[..., ::-1]}, "BGR"),
    ({"act": lambda x: np.roll(x, 1, axis=1)}, "one step late"),
    ({"act": lambda x: np.roll(x, -1, axis=1)}, "one step early"),
    ({"act": lambda x: 2 - x}, "left and right swapped"),
]


@pytest.mark.parametrize(("slip", "cause"), BALL_SLIPS)
def test_a_slip_with_the_ball_gets_its_own_note_and_no_other(slip, cause):
    report = audit_ball(Spoilt(**slip), episodes=20, checks="speed,heading,actions")
    [note] = notes(report)
    assert "fail" in verdicts(report).values() and cause in note == report.summary[0]


@pytest.mark.full
@pytest.mark.parametrize(("slip", "cause"), BALL_SLIPS)
def test_a_slip_is_named_for_an_imperfect_model_too(slip, cause):
    model = Spoilt(**slip, model=ball.load("rnn"))
    [note] = notes(audit_ball(model, episodes=20, checks="speed,heading,actions"))
    assert cause in note


@pytest.mark.parametrize(("spoil", "cause"), SHARED_SLIPS)
def test_a_slip_with_the_gas_gets_its_own_note_and_no_other(spoil, cause):
    report = audit_lattice(spoilt_gas(spoil), episodes=100, checks="conservation")
    [note] = notes(report)
    assert cause in note


@pytest.mark.parametrize(("world", "prompt"), [("ball", "flight"), ("lattice", "fresh")])
def test_answers_to_another_seeds_prompts_are_named(world, prompt):
    exam = exam_of(world)
    ours, other = (prompts(world, seed, 20)[prompt] for seed in (0, 1))
    films = np.stack([exam.true_film(other, n) for n in range(len(other.frames))])
    [note] = exam.diagnose(scoring.taken(exam, ours, [films]))
    assert "another seed" in note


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
        for question in prompts(world, 0, 20).values()
        for n, frames in enumerate(question.frames)
    }

    def cheat(self, frames, *_, **__):
        return np.stack([known[x.astype(np.uint8).tobytes()] for x in frames])

    audit = audit_ball if world == "ball" else audit_lattice
    model = type("Cheat", (), {exam.methods[0]: cheat})
    [note] = notes(audit(model, 0, 20, checks=check))
    assert "likely leak" in note
