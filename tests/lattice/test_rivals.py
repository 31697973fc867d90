import numpy as np
import pytest
import torch
from torch.nn import functional

from wmbook.experiments.lattice import weights
from wmlib import lattice, storage
from wmlib.lattice import measures, rivals, scenarios, trained
from wmlib.lattice.models.descent import DescentRecipe
from wmlib.lattice.models.network import Network, NetworkRecipe, Wrap


def test_the_linear_map_is_least_squares_from_the_first_two_frames(small):
    scene = small.scene("held_out")
    made = np.fft.fft2(lattice.run(rivals.Linear(small.videos), scene).frames)
    train, test = np.fft.fft2(small.videos), np.fft.fft2(scene.truth)
    for mode in [(0, 1), (3, 2), (20, 9)]:
        series = np.concatenate([train[..., *mode].real, train[..., *mode].imag])
        weights = np.linalg.lstsq(series[:, :2], series[:, 2:])[0]
        expected = test[:, :2, *mode] @ weights
        assert np.abs(made[:, 2:, *mode] - expected).max() < 0.02 * np.abs(expected).max()


def test_the_ensemble_is_the_mean_of_guessed_worlds(small):
    scene = small.scene("slit").with_hole()
    rng = np.random.default_rng(0)
    draws = [lattice.run(small.model("W′"), scene, rng).frames for _ in range(3)]
    assert np.allclose(lattice.run(rivals.Ensemble(3), scene, 0).frames, np.mean(draws, axis=0))


def test_our_wrapping_is_torchs_and_so_is_its_gradient():
    x = torch.rand(1, 2, 5, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    assert torch.equal(Wrap.apply(x), functional.pad(x, (2, 2, 2, 2), "circular"))
    assert torch.autograd.gradcheck(Wrap.apply, x.requires_grad_())


def test_a_little_training_improves_the_network(small):
    def error(model):
        run = lattice.run(model, small.scene("held_out"))
        return np.mean((run.frames - run.scene.truth) ** 2)

    recipe = NetworkRecipe(updates=40, batch=2)
    assert error(recipe.train(small.training)) < 0.6 * error(recipe.build())


def test_the_conserving_network_conserves_whatever_its_weights(small):
    def worst(output):
        run = lattice.run(Network(NetworkRecipe(output=output)), small.scene("word"))
        return np.abs(measures.drift(run)).max()

    assert worst("flux") < 1e-5 < 1e-2 < worst("mean")


def test_a_one_frame_network_cannot_see_frame_one(small):
    scene = small.scene("word")
    other = lattice.Scene("same picture", lattice.draw_state(scene.truth[:, 0], 0), small.settings)
    for given in (1, 2):
        a, b = (lattice.run(Network(NetworkRecipe(given=given)), s).frames for s in (scene, other))
        assert np.array_equal(a[:, 2:], b[:, 2:]) == (given == 1)


def test_descent_learns_most_of_the_rule_from_particles(small):
    rule = DescentRecipe(updates=300).train(small.training)
    assert (rule.table == small.model("V3").table).mean() > 0.9


@pytest.mark.parametrize("file", weights.FILES)
def test_the_shipped_weights_have_todays_recipes(file):
    _, notes = storage.read(trained.FOLDER / f"{file}.safetensors")
    recipes = weights.FILES[file]
    assert notes["recipes"] == {name: x.model_dump(mode="json") for name, x in recipes.items()}


def test_a_model_is_trained_once_for_each_recipe(tmp_path, monkeypatch):
    fitted = []

    def counted_fit(model, training, fit=Network.fit):
        fitted.append(model.recipe.seed)
        fit(model, training)

    class SameFields(NetworkRecipe):
        pass

    def trained_weights(seed, kind=NetworkRecipe):
        model = trained.train_once(kind(updates=2, batch=1, seed=seed))
        return torch.cat([x.flatten() for x in model.module.parameters()])

    monkeypatch.setenv("WMLIB_CACHE", str(tmp_path))
    monkeypatch.setattr(Network, "fit", counted_fit)
    first = trained_weights(0)
    assert torch.equal(trained_weights(0), first)
    assert fitted == [0]

    (file,) = tmp_path.glob("lattice-models/*.safetensors")
    file.write_bytes(file.read_bytes()[:-9])
    assert torch.equal(trained_weights(0), first)
    assert not torch.equal(trained_weights(1), first)
    monkeypatch.setattr(trained, "source_digest", lambda *modules: "edited")
    trained_weights(0)
    trained_weights(0, SameFields)
    assert fitted == [0, 0, 1, 0, 0]


def test_retrained_rivals_come_from_the_cache_and_keep_their_twins(small, tmp_path, monkeypatch):
    recipe = NetworkRecipe(updates=2, batch=1)
    monkeypatch.setenv("WMLIB_CACHE", str(tmp_path))
    monkeypatch.setattr(trained, "RECIPES", {"on": recipe, "back": recipe.but(backward=True)})
    first = rivals.add_rivals(lattice.Study(small.settings), retrain=True)
    monkeypatch.setattr(Network, "fit", lambda *_: pytest.fail("It was trained again."))
    second = rivals.add_rivals(lattice.Study(small.settings), retrain=True)
    assert np.array_equal(first.run("on", "word").frames, second.run("on", "word").frames)
    assert second.model(second.twin("on")).recipe.backward


@pytest.mark.full
def test_the_shipped_network_keeps_up_with_the_ensemble():
    study = rivals.add_rivals(lattice.Study())
    fresh = scenarios.held_out(study.settings, 200, "fresh")
    network, ensemble = (
        measures.accuracy(study.run(m, fresh), 29) for m in ("network", "ensemble")
    )
    assert network.values.mean() >= ensemble.values.mean() - 0.01
