"""The varied and the diffusion networks."""

import numpy as np
import pytest

from wmbook.experiments.lattice import stand_ins
from wmlib import lattice
from wmlib.lattice import measures, rivals, scenarios
from wmlib.lattice.models.diffusion import DiffusionRecipe

FILMING = lattice.Filming(seed=77)


@pytest.fixture(scope="module")
def model():
    return rivals.add_rivals(lattice.Study()).model


@pytest.mark.parametrize("name", ["varied network", "diffusion network"])
def test_a_network_reads_two_frames_and_neither_mask_nor_particles(model, name):
    slit = scenarios.any_slit(FILMING, 0)
    disguised = lattice.Scene(slit.name, np.zeros_like(slit.states), FILMING)
    vars(disguised)["truth"] = slit.truth * (np.arange(30) < 2)[:, None, None].astype("u1")
    made, blind = (lattice.run(model(name), x).frames for x in (slit, disguised))
    assert np.array_equal(made, blind)
    assert made[0, -1].std() > 1


def test_diffusion_samples_whole_counts_and_follows_its_draw(model):
    fresh = scenarios.held_out(FILMING, 3, "fresh")
    first, again, other = (lattice.run(model("diffusion network"), fresh, n) for n in (0, 0, 1))
    assert np.array_equal(first.frames, again.frames)
    assert (first.frames[:, 2] != other.frames[:, 2]).mean() > 0.5
    assert first.frames.dtype == np.uint8
    assert measures.accuracy(first, 10).values.mean() > 0.7


def test_blur_lowers_roughness():
    frame = np.random.default_rng(0).normal(10, 2, (64, 64))
    assert measures.roughness(frame) == pytest.approx(2 * 2**0.5, 0.03)
    assert measures.roughness((frame + np.roll(frame, 1, 0)) / 2) < 1.8


def test_a_little_training_beats_none():
    training = scenarios.training(stand_ins.SMALL.but(videos=20))
    recipe = DiffusionRecipe(context=2, width=8, updates=150, sampling_steps=1)
    untrained, trained = (
        measures.accuracy(lattice.run(x, training), 2).values.mean()
        for x in (recipe.build(), recipe.train(training))
    )
    assert trained > max(0.8, untrained)
