"""What hurried people pass: it gives the clean result, or a message that names the cause."""

import numpy as np
import pytest
import torch

from tests.programs import linux, python
from wmbook.measures.sound import sound_speed
from wmlib import figures, lattice, statistics
from wmlib.errors import InputError
from wmlib.lattice import Filming, Scene, Study, measures, models, rivals, scenarios
from wmlib.lattice.card import card


@pytest.fixture(scope="module")
def names(small):
    return globals() | {
        "study": small,
        "settings": small.settings,
        "scene": small.scene("held_out"),
        "state": small.scene("word").states[0],
        "videos": small.videos,
        "frame": small.videos[0, 0],
        "plain": small.run("V2", "held_out"),
        "holed": small.run("V2", "held_out_hole"),
    }


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("lattice.evolve(torch.tensor(state), torch.tensor(3))", "lattice.evolve(state, 3)"),
        ("lattice.film(state.astype(int), 1e1, block=4.0)", "lattice.film(state, 10)"),
        ("lattice.render(torch.tensor(state).float().requires_grad_())", "lattice.render(state)"),
        ("lattice.render(state.T.copy().T)", "lattice.render(state)"),
        ("lattice.draw_state(frame * 1.0, 1e3)", "lattice.draw_state(frame, 1000)"),
        ("Study(seed='1e3', videos=np.int8(20)).settings.seed", "1000"),
        ("measures.accuracy(plain, 2.0).values", "measures.accuracy(plain, 2).values"),
        ("measures.histogram(frame * 1.0)", "measures.histogram(frame)"),
        ("measures.correlation(frame * 2.0**600, frame / 2**600).values", "1"),
        ("statistics.mean([0, 1, 1, 1])", "statistics.mean([False, True, True, True])"),
        (
            "Scene('x', scene.states, settings, hole=holed.scene.hole.astype(int)).truth",
            "holed.scene.truth",
        ),
        (
            "measures.legibility(run := study.run('W', scenarios.word(settings, 'gas'))).values",
            "measures.legibility(run, 'GAS').values",
        ),
    ],
)
def test_it_gives_the_clean_result(names, typed, clean):
    assert np.array_equal(eval(typed, names), eval(clean, names))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("Study(1)", "Name each parameter"),
        ("Study(seed=np.True_)", "not true or false"),
        ("lattice.film(state, 0)", "frames must be a whole number"),
        ("lattice.draw_state(frame / 64, 0)", "whole particle counts"),
        ("lattice.draw_state(frame, -1)", "rng must be a whole number"),
        ("lattice.scoreboard(settings)", "must be of type Study"),
        ("lattice.PREDICTIONS['P1'].judge(settings)", "must be of type Study"),
        ("card(settings, 'W')", "must be of type Study"),
        ("lattice.run(models.World, scene)", "must be an object"),
        ("lattice.run(models.World(), 'word')", "must be of type Scene"),
        ("study.run(models.World(), 'word')", "name must be of type str"),
        ("study.run('W', state)", "name must be of type str"),
        ("scenarios.held_out(study)", "must be of type Filming"),
        ("scenarios.held_out(settings, 0)", "runs must be a whole number"),
        ("scenarios.word(settings, 123)", "must be of type str"),
        ("scene.with_hole(30, 24)", "centre must be a valid tuple"),
        ("scene.with_hole((30, 90, 1))", "centre .* at most 2"),
        ("scene.with_hole(radius=-1)", "radius must be greater"),
        ("scene.with_hole().reversed()", "cannot be reversed"),
        ("scene.states_at(0.5)", "frame must be a whole number"),
        ("Scene('x', scene.states, settings, hole=frame > 0)", "hole must have shape"),
        ("models.Recall(videos / 64)", "whole particle counts"),
        ("models.Recall(videos, 16)", "from 1 to 8"),
        ("models.Mosaic(videos[:0])", "at least one video"),
        ("models.Mosaic(videos[:, :, None])", "must have shape"),
        ("measures.correlation(videos[:3], videos[:2])", "do not match"),
        ("measures.correlation(frame * np.nan, frame)", "NaN"),
        ("measures.accuracy(plain, 99)", "from -21 to 20"),
        ("measures.accuracy(plain.frames)", "must be of type Run"),
        ("measures.histogram(frame / 64)", "whole particle counts"),
        ("measures.histogram(frame.astype(int) * 4)", "from 0 to 64"),
        ("measures.histogram(videos[:0])", "at least one frame"),
        ("measures.deficit(plain, holed)", "with the hole first"),
        ("measures.deficit(holed, study.run('V2', 'replay'))", "same states"),
        ("measures.drift(study.run('W', Scene('x', state[None] & False, settings)))", "no partic"),
        ("measures.follows_on(plain)", "no note called 'video'"),
        ("measures.run_back(plain)", "must be of type Microstate"),
        ("measures.wrong_bits(study.model('V2'), scene)", "must be of type World"),
        ("rivals.add_rivals(study, 'maybe')", "retrain must be a valid boolean"),
        ("sound_speed(0, 0)", "density must be greater"),
        ("statistics.in_words([1.0])", "two or more"),
        ("statistics.in_words([1.0, np.nan])", "finite"),
        ("figures.player({'a': np.full((2, 64, 64, 3), 0.5)}, '', '')", "from 0 to 255"),
        ("figures.player({'a': np.zeros((2, 3, 64, 64), 'u1')}, '', '')", "share a shape"),
    ],
)
def test_it_is_refused_with_its_cause(names, typed, cause):
    with pytest.raises(InputError, match=cause):
        eval(typed, names)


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
