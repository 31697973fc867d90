"""What hurried people pass: it gives the clean result, or a message that names the cause."""

import numpy as np
import pytest
import torch

from tests.programs import linux, python
from wmlib import figures, lattice, statistics
from wmlib.errors import InputError
from wmlib.lattice import Filming, Scene, Study, measures, models, rivals, scenarios

same = np.array_equal


def refused(cause):
    return pytest.raises(InputError, match=cause)


@pytest.fixture
def scene(small):
    return small.scene("held_out")


@pytest.fixture
def state(small):
    return small.scene("word").states[0]


@pytest.fixture
def frame(small):
    return small.videos[0, 0]


@pytest.fixture
def plain(small):
    return small.run("V2", "held_out")


@pytest.fixture
def holed(small):
    return small.run("V2", "held_out_hole")


def test_tensors_and_other_layouts_serve_as_arrays(state):
    assert same(lattice.evolve(torch.tensor(state), torch.tensor(3)), lattice.evolve(state, 3))
    assert same(lattice.render(torch.tensor(state).float().requires_grad_()), lattice.render(state))
    assert same(lattice.render(state.T.copy().T), lattice.render(state))


def test_a_whole_number_may_have_any_type(state, frame, plain):
    assert same(lattice.film(state.astype(int), 1e1, block=4.0), lattice.film(state, 10))
    assert same(lattice.draw_state(frame * 1.0, 1e3), lattice.draw_state(frame, 1000))
    assert Study(seed="1e3", videos=np.int8(20)).settings.seed == 1000
    assert same(measures.accuracy(plain, 2.0).values, measures.accuracy(plain, 2).values)
    assert same(measures.histogram(frame * 1.0), measures.histogram(frame))


def test_zeros_and_ones_serve_as_booleans(scene, holed):
    assert statistics.mean([0, 1, 1, 1]) == statistics.mean([False, True, True, True])
    numbered = Scene("x", scene.states, scene.settings, hole=holed.scene.hole.astype(int))
    assert same(numbered.truth, holed.scene.truth)


def test_correlation_survives_any_scale(frame):
    assert measures.correlation(frame * 2.0**600, frame / 2**600).values == 1


def test_a_word_may_be_in_lower_case(small):
    run = small.run("W", scenarios.word(small.settings, "gas"))
    assert same(measures.legibility(run).values, measures.legibility(run, "GAS").values)


def test_a_study_refuses_bad_arguments(small, state):
    with refused("Name each parameter"):
        Study(1)
    with refused("not true or false"):
        Study(seed=np.True_)
    with refused("name must be of type str"):
        small.run(models.World(), "word")
    with refused("name must be of type str"):
        small.run("W", state)
    with refused("retrain must be a valid boolean"):
        rivals.add_rivals(small, "maybe")


def test_the_camera_refuses_bad_arguments(state, frame):
    with refused("frames must be a whole number"):
        lattice.film(state, 0)
    with refused("whole particle counts"):
        lattice.draw_state(frame / 64, 0)
    with refused("rng must be a whole number"):
        lattice.draw_state(frame, -1)


def test_a_mix_up_of_our_own_objects_is_refused(small, scene):
    with refused("must be of type Study"):
        lattice.scoreboard(small.settings)
    with refused("must be of type Study"):
        lattice.PREDICTIONS["P1"].judge(small.settings)
    with refused("must be an object"):
        lattice.run(models.World, scene)
    with refused("must be of type Scene"):
        lattice.run(models.World(), "word")


def test_a_scenario_refuses_bad_arguments(small):
    with refused("must be of type Filming"):
        scenarios.held_out(small)
    with refused("runs must be a whole number"):
        scenarios.held_out(small.settings, 0)
    with refused("must be of type str"):
        scenarios.word(small.settings, 123)


def test_a_scene_refuses_bad_arguments(small, scene, frame):
    with refused("centre must be a valid tuple"):
        scene.with_hole(30, 24)
    with refused("centre .* at most 2"):
        scene.with_hole((30, 90, 1))
    with refused("radius must be greater"):
        scene.with_hole(radius=-1)
    with refused("cannot be reversed"):
        scene.with_hole().reversed()
    with refused("frame must be a whole number"):
        scene.states_at(0.5)
    with refused("hole must have shape"):
        Scene("x", scene.states, small.settings, hole=frame > 0)


def test_a_model_refuses_bad_videos(small):
    with refused("whole particle counts"):
        models.Recall(small.videos / 64)
    with refused("from 1 to 8"):
        models.Recall(small.videos, 16)
    with refused("at least one video"):
        models.Mosaic(small.videos[:0])
    with refused("must have shape"):
        models.Mosaic(small.videos[:, :, None])


def test_a_measure_refuses_bad_frames(small, frame):
    with refused("do not match"):
        measures.correlation(small.videos[:3], small.videos[:2])
    with refused("NaN"):
        measures.correlation(frame * np.nan, frame)
    with refused("whole particle counts"):
        measures.histogram(frame / 64)
    with refused("from 0 to 64"):
        measures.histogram(frame.astype(int) * 4)
    with refused("at least one frame"):
        measures.histogram(small.videos[:0])


def test_a_measure_refuses_the_wrong_run(small, scene, state, plain, holed):
    with refused("from -21 to 20"):
        measures.accuracy(plain, 99)
    with refused("must be of type Run"):
        measures.accuracy(plain.frames)
    with refused("with the hole first"):
        measures.deficit(plain, holed)
    with refused("same states"):
        measures.deficit(holed, small.run("V2", "replay"))
    with refused("no partic"):
        measures.drift(small.run("W", Scene("x", state[None] & False, small.settings)))
    with refused("no note called 'video'"):
        measures.follows_on(plain)
    with refused("must be of type Microstate"):
        measures.run_back(plain)
    with refused("must be of type World"):
        measures.wrong_bits(small.model("V2"), scene)


def test_statistics_and_figures_refuse_bad_arrays():
    with refused("two or more"):
        statistics.in_words([1.0])
    with refused("finite"):
        statistics.in_words([1.0, np.nan])
    with refused("from 0 to 255"):
        figures.player({"a": np.full((2, 64, 64, 3), 0.5)}, "", "")
    with refused("share a shape"):
        figures.player({"a": np.zeros((2, 3, 64, 64), "u1")}, "", "")


TOO_LARGE = """
import resource
import numpy as np, psutil, pytest
from wmlib import lattice
from wmlib.errors import InputError

state, vast = np.zeros((4, 128, 128), bool), np.broadcast_to(np.uint8(1), (4, 40_000, 40_000))
settings = lattice.Settings()
cap = psutil.Process().memory_info().vms + 100_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in (
    lambda: lattice.evolve(vast, 1),
    lambda: lattice.evolve(state, 10**10),
    lambda: lattice.film(state, 10**8),
    lambda: lattice.draw_state(vast[0], 0),
    lambda: lattice.Study(videos=20_000),
    lambda: lattice.Study(size=10**5),
    lambda: lattice.scenarios.held_out(settings, 10**6),
    lambda: lattice.scenarios.word(settings, "A" * 10**7),
    lambda: lattice.measures.histogram(state, 10**5),
    lambda: lattice.measures.correlation(np.ones((10**4, 1, 8, 8)), np.ones((10**4, 8, 8))),
):
    with pytest.raises(InputError, match="limit|whole number from|less than|may have"):
        call()
"""


@linux
def test_too_much_is_refused_before_any_memory_is_taken():
    done = python("-c", TOO_LARGE)
    assert done.returncode == 0, done.stderr


def test_the_largest_counts_overflow_nothing():
    assert (lattice.render(np.ones((4, 128, 128), bool), 64) == 4 * 64 * 64).all()
    assert measures.total(np.full((4096, 4096), 255, np.uint8)) == 255 * 4096**2
    assert measures.total(np.ones((4097, 4097), np.float32)) == 4097**2

    # Recall's largest distance: the largest frame, full against empty, in the largest blocks.
    settings = Filming(videos=1, size=1024, frames=3, block=8)
    full = Scene("full", np.ones((1, 4, 1024, 1024), bool), settings)
    run = lattice.run(models.Recall(np.zeros((1, 3, 128, 128), int), 8), full)
    assert run.notes["distance"] == 2 * 128**2 * 256**2
    # The mosaic's largest key: all ten levels at their highest.
    assert (lattice.run(models.Mosaic(full.truth, 8), full).notes["context"] == 0).all()
