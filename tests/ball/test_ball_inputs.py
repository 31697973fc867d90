"""What hurried people pass: each form gives the clean result, or a message that names the cause."""

import json

import numpy as np
import pytest
import torch
from scipy import stats

from tests.ball.prompts import prompt
from tests.programs import linux, python
from wmbook.experiments.ball.settings import Settings
from wmlib import ball
from wmlib.ball.measures import causal
from wmlib.cli.ball import as_json
from wmlib.errors import InputError

FEW = ball.fresh(4)
FRAMES, ACTIONS = prompt(FEW, 2, 5)
LAW, STILL = ball.Simulator(), ball.Frozen()


def read_only(array):
    return np.broadcast_to(array, array.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "floats": lambda x: x.astype(float),
    "tensor": lambda x: torch.tensor(x).double().requires_grad_(),
    "strided": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    "read-only": read_only,
}
CALLS = {
    "colour": (ball.colour, FEW.mass),
    "speed": (ball.speed, FEW.mass),
    "render": (lambda states: ball.render(states, 2), FEW.states[:, 0]),
    "repainted": (lambda mass: FEW.repainted(mass).frames(0, 1), FEW.mass[::-1].copy()),
    "window": (lambda start: FEW.window(start, 3).states, np.arange(4)),
    "fresh": (lambda gap: ball.fresh(3, without=gap).mass, np.array([0.7, 1.4])),
    "split": (lambda gap: ball.split("band", without=gap).mass, np.array([0.7, 1.4])),
    "centroid": (ball.centroid, FRAMES[0]),
    "apparent_mass": (ball.apparent_mass, FRAMES[0]),
    "repaint_red": (ball.repaint_red, FRAMES[0]),
    "actions": (lambda actions: LAW.dream(FRAMES, actions), ACTIONS),
}


@pytest.mark.filterwarnings("ignore:Converting a tensor with requires_grad")
@pytest.mark.parametrize("name", CALLS)
def test_every_form_of_an_array_gives_the_same_result(name):
    call, clean = CALLS[name]
    for label, form in FORMS.items():
        assert np.array_equal(call(form(clean)), call(clean)), label


def test_bfloat16_frames_and_float64_latents_are_understood(rnn):
    z = rnn.encode(FRAMES)
    assert np.array_equal(rnn.encode(torch.tensor(FRAMES).bfloat16()), z)
    assert np.array_equal(rnn.decode(z.astype(float)), rnn.decode(z))
    with pytest.raises(InputError, match="finite"):
        rnn.decode(np.full(16, 1e300))


@pytest.mark.parametrize("read", [ball.centroid, ball.apparent_mass, ball.repaint_red])
def test_frames_are_checked_alike_everywhere(read):
    assert len(read(FRAMES[:0])) == 0
    with pytest.raises(InputError, match="multiply by 255"):
        read(FRAMES / 255)
    with pytest.raises(InputError, match="channels last"):
        read(np.moveaxis(FRAMES, -1, 2))


def test_masses_read_in_groups_keep_their_order(monkeypatch):
    monkeypatch.setattr("wmlib.ball.world.pixels.FRAMES_A_CALL", 3)
    assert ball.apparent_mass(FRAMES) == pytest.approx(np.tile(FEW.mass, (2, 1)).T, rel=0.006)


class Rescaled:
    def __init__(self, change):
        self.change = change

    def dream(self, frames, actions, temperature=0.0, seed=0):
        return self.change(LAW.dream(frames, actions))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: (x / 255 - 0.45) / 0.22,
        lambda x: x / 127.5 - 1,
        lambda x: (x / 255).round().astype(np.uint8),
        lambda x: x * 255.0,
    ],
    ids=["standardised", "-1 to 1", "0 or 1", "multiplied twice"],
)
def test_a_dream_on_another_scale_is_not_scored_as_a_lost_ball(change):
    with pytest.raises(InputError, match="scale 0-255"):
        ball.cold_start(Rescaled(change), FEW)


def test_a_dream_that_overshoots_is_clipped():
    bright = ball.answer(Rescaled(lambda x: 2.0 * x - 40.4), ball.Prompt(FEW, 1, 2))
    expected = np.clip(2 * ball.answer(LAW, ball.Prompt(FEW, 1, 2)).astype(int) - 40, 0, 255)
    assert np.array_equal(bright, expected)


@pytest.mark.parametrize("test", [ball.horizon, ball.horizon_floor])
def test_a_count_may_be_a_float_or_text(test):
    assert test(LAW, FEW, 1e1).mean == test(LAW, FEW, "10").mean == test(LAW, FEW, 10).mean


def test_a_mask_of_integers_is_not_taken_for_episode_numbers():
    mask = np.array([0, 1, 1, 0])
    with pytest.raises(InputError, match="ambiguous"):
        FEW[mask]
    assert np.array_equal(FEW[mask.astype(bool)].mass, FEW.mass[1:3])
    assert np.array_equal(FEW.take(mask).mass, FEW.mass[mask])


def test_settings_may_be_text():
    assert Settings(retrain="False", episodes="1e3") == Settings(retrain=0, episodes=1000)
    typed = ball.RECIPES["rnn"].but(
        masses="0.7 1.4", without="None", vision_world="none", blind="false"
    )
    assert typed == ball.RECIPES["rnn"].but(masses=(0.7, 1.4), without=None)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ball.colour("heavy"), "mass must be a number"),
        (lambda: ball.speed(np.inf), "finite"),
        (lambda: ball.render([[1, 2], [1]], 1), "states must be an array"),
        (lambda: ball.split("train", scale=np.nan), "scale"),
        (lambda: ball.Simulator("v3"), "world"),
        (lambda: FEW.window(1.5, 3), "whole number"),
        (lambda: FEW.window(1, -3), "steps"),
        (lambda: FEW.window(238, 3), "within the 240 steps"),
        (lambda: FEW + ball.simulate(2, 5), "cannot be joined"),
        (lambda: ball.cold_start(ball.Frozen, FEW), "not its class"),
        (lambda: ball.cold_start(STILL, 200), "must be of type Episodes"),
        (lambda: ball.speed_floor(STILL, FEW[:0]), "got none"),
        (lambda: ball.cold_start(STILL, FEW, temperature=-1), "temperature"),
        (lambda: ball.horizon_floor(STILL, FEW, 0), "cap"),
        (lambda: ball.horizon_floor(STILL, FEW, 1000), "1027 steps"),
        (lambda: ball.causal_tests(STILL, FEW), "episodes must be a valid integer"),
        (lambda: ball.RECIPES["objects"].but(components=20), "Unknown parameter 'components'"),
        (lambda: ball.RECIPES["rnn"].but(masses="0,7,1,4"), "two masses"),
        (lambda: ball.train(["rnn"]), "Unknown model"),
        (lambda: ball.train("rnn", device=None), "device"),
        (lambda: ball.train("rnn", checkpoints=__file__), "cannot be made"),
        (lambda: ball.load("~nobody-here/model"), "no model at"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_tilde_is_the_home_folder(rnn, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert rnn.save("~/mon modèle") == tmp_path / "mon modèle" / "model.safetensors"
    assert ball.load("~/mon modèle").recipe == rnn.recipe


def test_an_estimate_takes_any_float_format():
    estimate = ball.Estimate(0.1, -0.001, 0.2)
    assert f"{estimate:+.2f}" == "+0.10 [+0.00, +0.20]"
    assert f"{estimate:>5.1f}" == "  0.1 [  0.0,   0.2]"


def test_one_episode_has_no_interval_and_json_says_null():
    figures = {"horizon": ball.horizon(LAW, FEW[0], 10).mean}
    found = json.loads(json.dumps(as_json(figures, 1, 0, "pixels"), allow_nan=False))
    assert (found["horizon"], found["intervals"]["horizon"]) == (10, [None, None])


@pytest.mark.parametrize("stalled", [0, 3, 200])
def test_the_repaints_stalled_share_counts_each_episode_once(stalled):
    speeds = np.full((200, 5), 0.02)
    speeds[:stalled] = 0  # an episode's five dreams stall together
    expected = stats.binomtest(stalled, 200).proportion_ci(method="exact")
    found = causal.Repaint(np.array(ball.COATS), speeds).stalled
    assert [*found] == pytest.approx([stalled / 200, *expected])


TOO_LARGE = """
import resource
import numpy as np
from wmlib import ball
from wmlib.audit import audit_ball
from wmlib.errors import InputError

model, many = ball.load("rnn"), ball.fresh(5000)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20, resource.RLIM_INFINITY))
def huge(*shape):
    return np.broadcast_to(np.float32(1), shape)
for call in [
    lambda: ball.simulate(100_000, 200),
    lambda: ball.fresh(10**9),
    lambda: ball.split("train", scale=400),
    lambda: many.frames(),
    lambda: many.window(0, 10**9),
    lambda: ball.render(huge(10**9, 5), 1),
    lambda: ball.centroid(huge(250_001, 64, 64, 3)),
    lambda: ball.repaint_red(huge(250_001, 64, 64, 3)),
    lambda: model.encode(huge(250_001, 64, 64, 3)),
    lambda: model.decode(huge(10**9, 16)),
    lambda: model.dream(many[0].frames(0, 1), huge(1, 10**9)),
    lambda: ball.answer(model, ball.Prompt(many, 8, 200)),
    lambda: ball.horizon(model, many, 10**9),
    lambda: ball.causal_tests(model, 10_001),
    lambda: ball.RECIPES["rnn"].but(episodes=10_001),
    lambda: audit_ball(ball.Frozen, episodes=2001),
]:
    try:
        call()
        print("accepted")
    except InputError:
        print("refused")
"""


@linux
def test_what_is_too_large_is_refused_before_memory_is_spent():
    done = python("-c", TOO_LARGE)
    assert done.stdout.split() == ["refused"] * TOO_LARGE.count("lambda"), done.stderr
