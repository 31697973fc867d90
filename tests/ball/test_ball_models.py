"""The networks, `dream`, and the weights on disk."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch import distributions

from tests.ball.prompts import prompt
from wmlib import ball, storage
from wmlib.ball.models.mixture import Mixture
from wmlib.ball.models.recipe import WEIGHTS
from wmlib.ball.models.rnn.vision import Upsample
from wmlib.errors import InputError
from wmlib.optimiser import orthogonalise

FRAMES, ACTIONS = prompt(ball.fresh(3), 2, 5)


@pytest.fixture(scope="module", params=list(ball.RECIPES))
def model(request):
    return ball.load(request.param)


@given(st.integers(1, 6), st.integers(1, 16), st.integers(0, 1000))
def test_the_mixture_loss_is_torchs_log_probability(components, size, seed):
    rng = torch.Generator().manual_seed(seed)
    outputs = torch.randn(4, 3, components * (1 + 2 * size), generator=rng).double()
    target = torch.randn(4, 3, size, generator=rng).double()
    ours = Mixture.from_outputs(outputs, components)
    theirs = distributions.MixtureSameFamily(
        distributions.Categorical(logits=ours.logits),
        distributions.Independent(distributions.Normal(ours.means, ours.log_scales.exp()), 1),
    )
    torch.testing.assert_close(ours.loss(target), -theirs.log_prob(target))


@pytest.mark.parametrize("temperature", [0, 0.5, 1])
def test_temperature_sharpens_the_weights_and_scales_the_variance(temperature):
    n = 20_000
    logits, means = torch.tensor([0.25, 0.75]).log(), torch.tensor([[-20.0], [20.0]])
    mixture = Mixture(logits.expand(n, 2), means.expand(n, 2, 1), torch.zeros(n, 2, 1))
    drawn = mixture.draw(temperature, torch.Generator().manual_seed(0))
    expected = (logits / max(temperature, 1e-6)).softmax(0)[1].item()
    assert (drawn > 0).float().mean().item() == pytest.approx(expected, abs=0.01)
    assert drawn[drawn > 0].var().item() == pytest.approx(temperature, abs=0.04)


def test_upsample_is_a_transposed_convolution():
    ours, x = Upsample(5, 3), torch.randn(2, 5, 4, 4)
    phases = ours.weight.detach().view(2, 2, 3, 5, 2, 2).flip(-1, -2)  # (row, column, out, in, ...)
    kernel = phases.permute(3, 2, 4, 0, 5, 1).reshape(5, 3, 4, 4)
    theirs = torch.nn.functional.conv_transpose2d(x, kernel, ours.shift, stride=2, padding=1)
    torch.testing.assert_close(ours(x), theirs)


def test_orthogonalising_evens_out_the_singular_values():
    matrix = torch.randn(60, 20, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 21)
    assert (torch.linalg.svdvals(orthogonalise(matrix)) - 1).abs().max() < 0.35


@pytest.mark.parametrize(("seen", "steps"), [(1, 1), (1, 2), (2, 1), (5, 7)])
def test_a_dream_is_the_start_of_a_longer_one(model, episodes, seen, steps):
    short, long = (model.dream(*prompt(episodes[:3], seen, n)) for n in (steps, steps + 3))
    assert short.shape == (3, steps, 64, 64, 3) and short.dtype == np.uint8
    assert np.abs(short.astype(int) - long[:, :steps]).max() <= 1


@pytest.mark.parametrize(
    ("games", "seen", "temperature"), [(1, 1, 0), (3, 1, 1), (5, 8, 0), (70, 12, 1)]
)
def test_stepping_gives_the_frames_of_one_call(model, games, seen, temperature):
    frames, actions = prompt(ball.fresh(games), seen, 14)
    state = first = model.start(frames, actions[:, : seen - 1])
    generator, stepped = torch.Generator().manual_seed(5), []
    for action in actions[:, seen - 1 :].T:
        state = model.step(state, action, temperature, generator)
        stepped.append(model.picture(state))
    assert np.array_equal(np.stack(stepped, 1), model.dream(frames, actions, temperature, 5))
    again = model.step(first, actions[:, seen - 1], temperature, generator.manual_seed(5))
    assert np.array_equal(model.picture(again), stepped[0])


def test_stepping_refuses_bad_actions(rnn):
    state = rnn.start(FRAMES[:, :1])
    for actions, cause in [
        ([0, 1], "actions must be"),
        ([0, 1, 3], "left"),
        ([0, 1, 0.5], "integers"),
    ]:
        with pytest.raises(InputError, match=cause):
            rnn.step(state, actions)
    with pytest.raises(InputError, match=r"actions must be \(3, 1\)"):
        rnn.start(FRAMES)


def test_only_a_warm_dream_depends_on_its_seed(model):
    def dream(temperature, seed):
        return model.dream(FRAMES[:, :1], ACTIONS, temperature, seed)

    assert np.array_equal(dream(0, 1), dream(0, 2))
    assert np.array_equal(dream(1, 1), dream(1, 1))
    assert not np.array_equal(dream(1, 1), dream(1, 2))


def test_other_forms_of_the_same_input_give_the_same_dream(model):
    expected = model.dream(FRAMES, ACTIONS)
    frozen = FRAMES.copy()
    frozen.flags.writeable = False
    for frames, actions in [
        (FRAMES.astype(np.int64), ACTIONS.tolist()),
        (torch.tensor(FRAMES), torch.tensor(ACTIONS).int()),
        (np.asfortranarray(FRAMES), ACTIONS.astype(np.uint8)),
        (frozen, ACTIONS[:, ::-1].copy()[:, ::-1]),
    ]:
        assert np.array_equal(model.dream(frames, actions), expected)
    assert model.dream(FRAMES[:0], ACTIONS[:0]).shape == (0, 5, 64, 64, 3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frames": FRAMES / 255}, "multiply by 255"),
        ({"frames": FRAMES + 0.5}, "uint8"),
        ({"frames": FRAMES.astype(int) * 2}, "0-255"),
        ({"frames": FRAMES > 0}, "bool"),
        ({"frames": np.moveaxis(FRAMES, -1, 2)}, "channels last"),
        ({"frames": FRAMES[0]}, r"\(B, K, 64, 64, 3\)"),
        ({"frames": FRAMES[:, :0]}, "K ≥ 1"),
        ({"frames": FRAMES[:, :, :32]}, "shape"),
        ({"actions": ACTIONS[:2]}, "actions must be"),
        ({"actions": ACTIONS[:, :1]}, "H ≥ 1"),
        ({"actions": ACTIONS - 3}, "left"),
        ({"actions": ACTIONS + 0.5}, "integers"),
        ({"actions": np.ones((3, 10**5), int)}, "at most"),
        ({"temperature": -1}, "temperature"),
        ({"temperature": float("nan")}, "temperature"),
        ({"seed": 1.5}, "seed"),
    ],
)
def test_dream_refuses_bad_input(rnn, change, cause):
    with pytest.raises(InputError, match=cause):
        rnn.dream(**{"frames": FRAMES, "actions": ACTIONS} | change)


@pytest.mark.parametrize("name", ball.RECIPES)
def test_the_shipped_weights_are_seed_0_of_todays_recipe(name):
    model = ball.load(name)
    assert (model.recipe, model.seed) == (ball.RECIPES[name], 0)
    assert model.command == f"wmlib train {name} --seed 0"


def test_the_shipped_weights_fit_in_15_megabytes():
    assert sum(file.stat().st_size for file in WEIGHTS.rglob("*.safetensors")) < 15e6


def test_an_unknown_model_is_refused(tmp_path):
    for name, cause in [("rnn-blnd", "Did you mean 'rnn-blind'"), (tmp_path, "holds no")]:
        with pytest.raises(InputError, match=cause):
            ball.load(name)
    with pytest.raises(InputError, match="no model at"):
        ball.load(tmp_path / "absent")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b'blind\\": false', b'blind\\": true '),
    ],
    ids=["empty", "truncated", "one bit", "recipe"],
)
def test_damaged_weights_are_refused(rnn, tmp_path, damage):
    file = rnn.save(tmp_path)
    assert np.array_equal(ball.load(tmp_path).dream(FRAMES, ACTIONS), rnn.dream(FRAMES, ACTIONS))
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        ball.load(tmp_path)


def test_foreign_and_future_weights_are_refused(tmp_path):
    file, tensors = tmp_path / "model.safetensors", {"x": torch.zeros(2)}
    for write, cause in [
        (lambda: save_file(tensors, file), "did not write it"),
        (lambda: save_file(tensors, file, {"wmlib": json.dumps({"format": 99})}), "upgrade"),
        (
            lambda: storage.write(
                file, tensors, {"recipe": {"architecture": "rnn"}, "seed": 0, "command": ""}
            ),
            "fit no",
        ),
    ]:
        write()
        with pytest.raises(InputError, match=cause):
            ball.load(tmp_path)


def test_the_box_does_not_import_torch():
    code = "import sys, wmlib.ball; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
