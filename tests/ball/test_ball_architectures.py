"""Adding an architecture, and what decides a model's weights."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests.ball.test_ball_training import TINY, same
from tests.ball.toy import ToyRecipe
from wmbook.experiments.ball import replication
from wmlib import ball, lattice
from wmlib.audit import audit_ball
from wmlib.errors import InputError
from wmlib.lattice import trained
from wmlib.training import Stage


@pytest.fixture
def toy():
    ball.register({"toy": ToyRecipe().tiny()})
    yield ball.train("toy")
    ball.RECIPES.pop("toy", None)


def test_an_outside_architecture_is_trained_saved_loaded_and_audited(toy, tmp_path):
    untrained = ball.Model(toy.recipe).state_dict()
    assert not any(torch.equal(x, untrained[name]) for name, x in toy.state_dict().items())
    toy.save(tmp_path)
    assert same(ball.load(tmp_path), toy) and ball.load(tmp_path).recipe.latents == 6
    assert audit_ball(ball.load(tmp_path), episodes=20).checks["speed"].verdict == "fail"
    assert [row.config for row in replication.SWEEP.stored()] == replication.SWEEP.configs

    del ball.RECIPES["toy"]
    with pytest.raises(InputError, match="Unknown architecture 'toy'"):
        ball.load(tmp_path)


def test_an_unfinished_or_clashing_architecture_is_refused():
    class Unfinished(ball.Recipe):
        architecture: str = "unfinished"

    class Namesake(ToyRecipe):
        architecture: str = "rnn"

    with pytest.raises(TypeError, match="networks"):
        Unfinished()
    for recipes in ({"rnn": ToyRecipe()}, {"mine": Namesake()}):
        with pytest.raises(InputError, match="unlike 'rnn'"):
            ball.register(recipes)
    with pytest.raises(InputError, match="architecture must stay"):
        ball.RECIPES["rnn"].but(architecture="objects")


def test_training_in_threads_gives_the_weights_of_training_alone():
    def work(seed):
        return ball.train(TINY["rnn"], seed) if seed < 2 else [torch.rand(9) for _ in range(10**5)]

    with ThreadPoolExecutor(3) as pool:
        *together, _ = pool.map(work, range(3))
    assert all(same(model, work(seed)) for seed, model in enumerate(together))


def test_making_a_model_touches_no_global_generator_and_no_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: pytest.fail("CUDA was started"))
    monkeypatch.delattr(torch.random, "fork_rng")
    before = torch.get_rng_state()
    trained.load(), ball.load("rnn"), ball.load("objects")
    assert torch.equal(torch.get_rng_state(), before)
    assert Stage("M", TINY["rnn"], [], device="cuda").precision == torch.float32


def test_the_probe_follows_weights_that_are_loaded_into_a_model(episodes):
    def score(model):
        return ball.horizon(model, episodes, 20, "probe").mean

    model, other = ball.load("objects"), ball.train(TINY["objects"])
    first = score(other)
    other.load_state_dict(model.state_dict())
    assert first != score(other) == score(model)


# A recipe holds every setting, but an edit to the training's code would leave the shipped weights
# looking fresh. If these change on purpose, run `wmlib reproduce`.
LOSSES = {
    "rnn": [118.3347, 29.8548],
    "objects": [326.0075, 3.8238],
    "formula": [288.2085, 3.1876],
    "network": [2.9975],
    "sampling network": [1.4399],
    "descent rule": [0.263],
    "varied network": [2.5455],
    "diffusion network": [1.5177],
}


@pytest.mark.parametrize("name", LOSSES)
def test_training_takes_its_first_steps_as_it_did_for_the_shipped_weights(name, monkeypatch):
    last = []

    def watched(stage, module, loss, fit=Stage.fit):
        fit(stage, module, loss)
        last.append(loss(np.random.default_rng(0), 0.5).item())

    monkeypatch.setattr(Stage, "fit", watched)
    monkeypatch.setattr(Stage, "precision", torch.float32)
    if name in ball.RECIPES:
        ball.train(ball.RECIPES[name].tiny().but(warm_up_steps=5, vision_steps=8, dynamics_steps=8))
    else:
        trained.RECIPES[name].but(updates=8, batch=2).train(lattice.Study(videos=20).training)
    assert last == pytest.approx(LOSSES[name], rel=5e-4)
