"""Training from end to end on the tiny recipes, and the commands."""

import json
import os
import random
from pathlib import Path

import numba
import numpy as np
import pytest
import torch
from click.testing import CliRunner

from tests.ball.prompts import prompt
from tests.ball.toy import Flat, ToyRecipe
from wmbook.experiments.ball.jobs import train_once
from wmlib import ball, storage, training
from wmlib.ball.models import agents
from wmlib.ball.models.model import Model
from wmlib.ball.world import box
from wmlib.ball.world.episodes import Footage
from wmlib.cli import main
from wmlib.files import source_digest
from wmlib.optimiser import Optimiser
from wmlib.training import Stage, decaying_rate

TINY = {name: ball.RECIPES[name].tiny() for name in ("rnn", "objects")}
ONE_STEP = TINY["rnn"].but(vision_steps=1, dynamics_steps=1)


def same(a, b):
    return all(map(torch.equal, a.state_dict().values(), b.state_dict().values()))


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)))


@pytest.fixture(scope="module", params=list(TINY))
def tiny(request):
    return ball.train(TINY[request.param])


def test_a_tiny_training_lowers_both_losses(monkeypatch):
    losses = {}

    def watched(stage, module, loss, fit=Stage.fit):
        before = loss(np.random.default_rng(0), 1.0).item()
        fit(stage, module, loss)
        losses[stage.label] = before, loss(np.random.default_rng(0), 1.0).item()

    monkeypatch.setattr(Stage, "fit", watched)
    model = ball.train(TINY["rnn"].but(vision_steps=60, dynamics_steps=60))
    assert set(losses) == {"V", "M"}
    assert all(after < 0.97 * before for before, after in losses.values()), losses
    assert model.dream(*prompt(ball.fresh(2), 1, 3)).shape == (2, 3, 64, 64, 3)


def test_saving_changes_nothing(tiny, tmp_path):
    tiny.save(tmp_path)
    assert same(ball.load(tmp_path), tiny)


@pytest.mark.parametrize("stop_at", [7, 31], ids=["in V", "in M"])
def test_an_interrupted_training_resumes_to_the_same_weights(tiny, tmp_path, monkeypatch, stop_at):
    steps, step = [], Optimiser.step

    def counted(self, rate):
        steps.append(rate)
        if len(steps) == stop_at:
            raise KeyboardInterrupt
        step(self, rate)

    monkeypatch.setattr(Optimiser, "step", counted)
    with monkeypatch.context() as often, pytest.raises(KeyboardInterrupt):
        often.setattr(training, "CHECKPOINT_SECONDS", 0)
        ball.train(tiny.recipe, checkpoints=tmp_path)
    assert same(ball.train(tiny.recipe, checkpoints=tmp_path), tiny)
    assert len(steps) == 41  # 20 for V, 20 for M, and the one that was cut short


def test_a_damaged_checkpoint_is_trained_again(tmp_path):
    first = ball.train(TINY["objects"], checkpoints=tmp_path)
    for file in tmp_path.glob("*.safetensors"):
        file.write_bytes(file.read_bytes()[:1000])
    assert same(ball.train(TINY["objects"], checkpoints=tmp_path), first)
    assert not same(ball.train(TINY["objects"], seed=1, checkpoints=tmp_path), first)


def test_training_works_without_bfloat16(monkeypatch):
    monkeypatch.setattr(Stage, "precision", torch.float32)
    assert all(x.isfinite().all() for x in ball.train(TINY["rnn"]).parameters())


def test_objects_learns_from_frames_and_actions_alone(monkeypatch):
    """Replace the simulator by a stack of pictures: the weights and the dreams do not change."""
    recipe = TINY["objects"]
    expected = ball.train(recipe)
    source = ball.split("train", scale=recipe.episodes / 450)
    pictures, actions = source.frames(), source.actions.copy()
    stills = ball.split("train").footage()
    drawn = [stills.sample(np.random.default_rng([0, step]), 16) for step in range(20)]
    frames, controls = prompt(ball.fresh(2), 3, 5)
    dream = expected.dream(frames, controls)

    for name in ("run", "draw", "colour", "speed"):
        monkeypatch.delattr(box, name)
    model = Model(recipe)
    model.vision.background.copy_(torch.tensor(np.median(pictures, axis=(0, 1, 2, 3))))
    album = Footage(stills.actions, lambda e, t: drawn.pop(0))
    model.vision.fit(album, Stage("V", recipe, decaying_rate(recipe.vision_rate, 20, 50)))
    film = Footage(actions, lambda e, t: pictures[e, t])
    model.dynamics.fit(
        model.vision, film, Stage("M", recipe, decaying_rate(recipe.dynamics_rate, 20, 50))
    )
    model.load_state_dict(model.stored_state())
    assert same(model, expected)
    assert np.array_equal(model.dream(frames, controls), dream)


def test_train_then_test_from_the_command_line(tmp_path):
    out = tmp_path / "my modèle"
    words = ["train", "objects", "--tiny", "--seed", 2, "-p", "without", "0.7,1.4", "--out", out]
    assert run(*words).stdout.strip() == str(out)
    assert [file.name for file in out.iterdir()] == ["model.safetensors"]
    notes = storage.read(out / "model.safetensors")[1]
    assert notes["command"] == "wmlib train objects --seed 2 -p without 0.7,1.4 --tiny"
    again = run(*words)
    assert again.exit_code == 2 and "already holds a trained model" in again.stderr

    result = json.loads(run("ball", "--model", out, "--episodes", 20, "--json").stdout)[str(out)]
    for key in ("cold_start_r", "cold_start_speed_ratio", "repaint_slope", "horizon"):
        assert len(result["intervals"][key]) == 2 and isinstance(result[key], float)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train rrn", "Did you mean 'rnn'"),
        ("train rnn --seed -1", "seed"),
        ("train rnn --device abacus", "cannot be used"),
        ("train rnn -p windw 3", "Did you mean 'window'"),
        ("train rnn -p masses 0.9,1.1", "leaves none"),
        ("train objects -p window 3", "Unknown parameter 'window'"),
        ("ball --model nope", "Unknown model"),
        ("ball --episodes 0", "episodes"),
        ("reproduce ball_sedes", "Did you mean 'ball_seeds'"),
    ],
)
def test_bad_commands_exit_2_and_write_nothing(words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(*words.split())
    assert result.exit_code == 2 and cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_reproduce_does_not_write_among_a_users_files(tmp_path):
    (tmp_path / "notes.txt").touch()
    result = run("reproduce", "ball_seeds", "--out", tmp_path)
    assert result.exit_code == 2 and "not empty" in result.stderr
    assert "ball_weights" in run("reproduce", "ball", "--list").stdout


def test_a_checkpoint_is_not_shared_between_precisions(tmp_path, monkeypatch):
    for precision in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(Stage, "precision", precision)
        ball.train(ONE_STEP, checkpoints=tmp_path)
    assert len(list(tmp_path.glob("*.safetensors"))) == 4  # two networks, twice


def test_a_checkpoint_follows_the_classes_and_the_files_of_its_networks(tmp_path, monkeypatch):
    source = tmp_path / "outside_networks.py"
    source.write_text("from tests.ball.toy import Drift\nclass Mine(Drift): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    from outside_networks import Mine

    class First(ToyRecipe):
        def networks(self):
            return Flat(self), Mine(self)

    class Second(First):
        pass

    def checkpoints_after(kind):
        source_digest.cache_clear()  # as in a new process
        ball.train(kind(episodes=3, vision_steps=1, dynamics_steps=1), checkpoints=tmp_path)
        return len(list(tmp_path.glob("M-*.safetensors")))

    assert [checkpoints_after(kind) for kind in (First, First, Second)] == [1, 1, 2]
    source.write_text(source.read_text() + "# edited\n")
    assert checkpoints_after(First) == 3


def test_the_book_trains_a_model_once_for_each_recipe_and_seed(tmp_path, monkeypatch):
    monkeypatch.setenv("WMLIB_CACHE", str(tmp_path))
    first = train_once(ONE_STEP, 0)
    monkeypatch.setattr(ball, "train", lambda *_, **__: 1 / 0)
    assert same(train_once(ONE_STEP, 0), first)
    for recipe, seed in [(ONE_STEP, 1), (ONE_STEP.but(window=5), 0)]:
        with pytest.raises(ZeroDivisionError):
            train_once(recipe, seed)


def process_state():
    return {
        "python's generator": random.getstate(),
        "numpy's generator": str(np.random.get_state()),  # noqa: NPY002
        "torch's generator": torch.get_rng_state().tolist(),
        "threads": (torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS),
        "torch's flags": (
            torch.is_grad_enabled(),
            torch.is_autocast_enabled("cpu"),
            torch.get_default_dtype(),
            torch.get_float32_matmul_precision(),
            torch.are_deterministic_algorithms_enabled(),
        ),
        "numpy's settings": (np.geterr(), np.get_printoptions()),
        "folder": Path.cwd(),
        # Libraries add variables of their own when they are first imported.
        "environment": {k: v for k, v in os.environ.items() if not k.startswith(("KMP_", "TORCH"))},
    }


def test_no_call_changes_the_callers_process(tmp_path):
    before = process_state()
    ball.train(ONE_STEP, checkpoints=tmp_path / "checkpoints").save(tmp_path)
    ball.load(tmp_path)
    model = ball.load("objects")
    few = ball.fresh(3)
    model.dream(*prompt(few, 1, 2), temperature=1.0)
    ball.load("rnn").dream(*prompt(few, 1, 2), temperature=1.0)
    for tested in (model, ball.Simulator()):
        repr(ball.repaint(tested, few)), repr(ball.horizon(tested, few))
    ball.train_agent(model, recipe=agents.DEFAULT.tiny()).act(few.frames(0, 1)[:, 0])
    for game in (ball.BoxEnv(), ball.DreamEnv(temperature=1.0)):
        game.reset()
        game.step(0)
    assert process_state() == before
