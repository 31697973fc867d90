"""Ball models with no decoder: the read-out, its ceiling, and the verdicts that follow."""

import json
import multiprocessing

import numpy as np
import pytest
import torch

from tests.programs import wmlib
from wmlib import ball
from wmlib.audit import Audit, Check, audit_ball, audit_lattice, compare, export, prompts
from wmlib.audit.ball import latents, read_out
from wmlib.ball.world import pixels
from wmlib.errors import InputError

QUICK = {"episodes": 20, "checks": "heading"}


@pytest.fixture
def small(monkeypatch):
    """A read-out that is quick to fit, and still exact where a linear map is."""
    monkeypatch.setattr(latents, "CLIPS", 200)
    monkeypatch.setattr(read_out, "STEPS", 2)


class Exact:
    """Its latent is what the frame shows, and it imagines with the true simulator."""

    def encode(self, frames):
        mass = pixels.apparent_mass(frames)
        return np.dstack([pixels.centroid(frames), pixels.paddle(frames), np.log(mass)])

    def imagine(self, z, actions):
        states = np.dstack([z[..., :2], np.zeros_like(z[..., :2]), z[..., 2]])
        shown = ball.render(states, np.exp(z[..., 3]))
        return self.encode(ball.Simulator().dream(shown, actions))


def stand_still(z, actions):
    return np.asarray(z)[:, -1:].repeat(actions.shape[1] - z.shape[1] + 1, axis=1)


class Made:
    """A model from two functions."""

    def __init__(self, encode=Exact().encode, imagine=stand_still):  # noqa: B008
        self.encode = encode
        self.imagine = imagine


class Oracle:
    """A perfect predictor: it looks up the true future of a prompt, and encodes that."""

    def __init__(self, encoder, episodes):
        self.encoder = encoder
        self.futures = {}
        for question in prompts("ball", 0, episodes).values():
            for n, (frames, actions) in enumerate(
                zip(question.frames, question.actions, strict=True)
            ):
                self.futures[frames.tobytes(), actions.tobytes()] = question.truth.take(n)

    def encode(self, frames):
        self.shown = frames
        return self.encoder(frames)

    def imagine(self, z, actions):
        pairs = zip(self.shown, actions, strict=True)
        films = np.vstack([self.futures[x.tobytes(), y.tobytes()].frames() for x, y in pairs])
        return self.encoder(films)[:, z.shape[1] :]


def blurred(frames):
    """An encoder that misplaces the ball by about a pixel, always alike for one frame."""
    z = Exact().encode(frames)
    z[..., :2] += 0.02 * np.sin(5000 * z[..., :2])
    return z


def constant(frames):
    return np.ones((*frames.shape[:2], 8))


def verdicts(report):
    return {name: x.verdict for name, x in report.checks.items()}


def figures(report):
    return [x for check in report.checks.values() for x in (check, *check.parts.values())]


def test_a_model_with_no_dream_is_read_from_its_latents(small, tmp_path):
    report = audit_ball(Exact, episodes=20, checks="picture,unseen,heading,actions")
    assert report.instrument == "latents"
    for name in ("unseen", "heading", "actions"):
        check = report.checks[name]
        assert check.verdict == "pass" and not check.notes
        assert 0 < check.ceiling < check.threshold / 2
        assert (check.best["name"], check.best["value"]) == (
            "the ceiling",
            pytest.approx(check.ceiling),
        )
    for needs_pixels in (report.checks["picture"], report.checks["unseen"].parts["picture"]):
        assert (needs_pixels.verdict, needs_pixels.reason) == ("not run", "it needs pixels")
    report.save(tmp_path / "exact.json")
    assert Audit.load(tmp_path / "exact.json") == report
    assert "ceiling" in report.table()[0] and "Ceiling" in report._repr_html_()
    assert "(ceiling " in str(compare(report, report))
    with pytest.raises(InputError, match="differ in instrument"):
        compare(report, audit_ball(ball.Simulator, **QUICK))


def test_a_poor_encoder_is_told_from_a_poor_predictor(small):
    report = audit_ball(Oracle(blurred, 20), **QUICK)
    perfect = report.checks["heading"]
    assert perfect.low > perfect.threshold and perfect.value == pytest.approx(perfect.ceiling)
    assert perfect.verdict == "unclear" and "ceiling" in perfect.reason
    assert any(line.startswith("Unclear: heading") for line in report.summary)
    for encode in (blurred, Exact().encode):
        still = audit_ball(Made(encode), **QUICK).checks["heading"]
        assert (still.verdict, still.grade) == ("fail", "no sign")
        assert (
            np.abs(still.film["answer, flight"].astype(int) - still.film["answer, flight"][1])[
                1:
            ].max()
            == 0
        )


def test_a_good_figure_is_no_pass_under_a_ceiling_that_misses(small):
    slow = Check(
        "slow",
        "the speed",
        ("flight",),
        lambda x: np.ptp(x.readings["ball"], axis=1).sum(axis=1),
        "<=",
        0.01,
    )
    found = audit_ball(Made(), episodes=20, checks=slow).checks["slow"]
    assert found.high < found.threshold < found.ceiling and found.verdict == "unclear"


@pytest.mark.parametrize(
    ("encode", "note"),
    [
        (constant, "collapsed"),
        (lambda frames: np.random.default_rng(0).normal(size=constant(frames).shape), "collapsed"),
        (lambda frames: Exact().encode(frames)[..., :3], "cannot find the ball's colour in"),
    ],
)
def test_what_an_encoder_leaves_out_is_named(small, encode, note):
    report = audit_ball(Made(encode), **QUICK)
    assert note in report.summary[0] and len(report.checks["heading"].notes) == 1


def test_imagine_gets_its_own_latents_and_the_keywords_that_it_takes(small):
    calls = []

    def encode(frames):  # 600 numbers in a grid, which are projected
        assert frames.dtype == np.uint8 and not torch.is_grad_enabled()
        return torch.tensor(Exact().encode(frames))[..., None].expand(-1, -1, 4, 150).half()

    def tempered(z, actions, temperature):
        calls.append((type(z), type(actions), temperature))
        return stand_still(z, actions)

    def open_ended(z, actions, **keywords):
        calls.append(sorted(keywords))
        return stand_still(z, actions)

    report = audit_ball(Made(encode, tempered), episodes=20, checks="actions")
    assert report.checks["actions"].ceiling < 0.2
    audit_ball(Made(encode, open_ended), **QUICK)
    tensor_and_array = torch.Tensor, np.ndarray
    assert calls == [(*tensor_and_array, 0), (*tensor_and_array, 1), ["seed", "temperature"]]


def test_the_read_out_repeats_and_leaves_the_caller_as_it_was(small):
    def state():
        method = multiprocessing.get_start_method(allow_none=True)
        return torch.get_rng_state().tolist(), torch.is_grad_enabled(), method

    def curved(frames):  # only the network can read this
        return np.cos(30 * Exact().encode(frames))

    first = audit_ball(Made(curved), **QUICK)
    with torch.inference_mode(), torch.autocast("cpu"):
        before = state()
        assert audit_ball(Made(curved), **QUICK) == first
        assert state() == before


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (Made(imagine=None), {}, "has encode. .* needs a method `imagine`"),
        (Made(), {"instrument": "pixels"}, "needs a method `dream`"),
        (ball.Frozen, {"instrument": "latents"}, "has dream. .* needs a method `encode`"),
        (Made(), {"instrument": "latent"}, "Did you mean 'latents'"),
        (Made(lambda x: constant(x)[:, 0]), {}, r"encode must .*\(50, 4\) \(got float64 \(50, 8\)"),
        (Made(lambda x: constant(x) * np.nan), {}, "encode returned NaN"),
        (Made(lambda x: None), {}, "encode must return numbers"),
        (Made(constant, lambda z, actions: z), {}, r"'flight': imagine must .*\(20, 6, 8\)"),
        (Made(constant, lambda z, actions: 1 / 0), {}, "'flight': ZeroDivisionError"),
        (
            Made(constant),
            {
                "checks": Check(
                    "a", "", ("flight",), lambda x: x.readings["frames"].mean((2, 3, 4)), "<=", 1
                )
            },
            "pixels=True",
        ),
    ],
)
def test_a_slip_is_refused_with_its_cause(small, model, options, cause):
    with pytest.raises(InputError, match=cause):
        audit_ball(model, **QUICK | options)


def test_only_a_ball_model_has_latents(tmp_path):
    export("ball", tmp_path, episodes=20, train=3)
    for audit, model in ((audit_ball, tmp_path), (audit_lattice, Exact)):
        with pytest.raises(InputError, match="Only a ball model"):
            audit(model, instrument="latents")


@pytest.mark.full
def test_objects_gets_its_verdicts_by_pixels_or_unclear():
    done = wmlib("audit", "ball", "objects", "--instrument", "latents", "--json")
    assert done.returncode == 0, done.stderr
    found = {name: x["verdict"] for name, x in json.loads(done.stdout)["checks"].items()}
    by_pixels = verdicts(audit_ball("objects"))
    assert found.pop("picture") == "not run"
    assert all(verdict in (by_pixels[name], "unclear") for name, verdict in found.items())
    assert list(found.values()).count("pass") >= 6


@pytest.mark.full
def test_rnn_passes_nothing_that_it_fails_by_pixels():
    model = ball.load("rnn")
    by_pixels = verdicts(audit_ball(model))
    found = verdicts(audit_ball(Made(model.encode, model.imagine)))
    failed = [name for name in found if by_pixels[name] == "fail"]
    assert all(found[name] != "pass" for name in failed)
    assert [found[name] for name in failed].count("fail") >= 4


@pytest.mark.full
def test_a_perfect_predictor_passes_wherever_its_ceiling_does():
    report = audit_ball(Oracle(ball.load("rnn").encode, 200))
    for figure in figures(report):
        assert figure.value == pytest.approx(figure.ceiling)
        assert figure.verdict == "pass" or "ceiling" in figure.reason or figure.value is None
    assert "fail" not in verdicts(report).values()
    assert list(verdicts(report).values()).count("pass") >= 6


@pytest.mark.full
def test_a_good_encoder_that_stands_still_fails():
    found = verdicts(audit_ball(Made(ball.load("objects").encode)))
    assert found.pop("picture") == "not run" and set(found.values()) == {"fail"}


@pytest.mark.full
def test_a_constant_encoder_passes_nothing():
    report = audit_ball(Made(constant))
    assert set(verdicts(report).values()) == {"unclear", "not run"}
    assert {note for x in report.checks.values() for note in x.notes} == {latents.COLLAPSED}
