import numpy as np
import pytest

from wmlib import lattice
from wmlib.errors import InputError
from wmlib.lattice import Filming, Settings, scenarios

REGISTERED = Settings()


def test_the_word_sits_in_its_box_at_its_densities():
    box, letters = scenarios.word_box(REGISTERED)
    assert box == (slice(12, 19), slice(1, 30))
    assert not letters[:, 5::6].any()
    density = scenarios.word(REGISTERED).truth[0, 0] / 64
    assert density[box][letters].mean() == pytest.approx(0.8, abs=0.02)
    assert density[:12].mean() == pytest.approx(0.05, abs=0.005)


def test_the_slit_has_sixty_empty_wall_blocks():
    walls, scene = scenarios.wall_blocks(REGISTERED), scenarios.slit(REGISTERED)
    assert walls.sum() == 60
    assert walls[:, 0].all()
    assert np.flatnonzero(~walls[:, 16]).tolist() == [14, 15, 16, 17]
    assert not scene.truth[..., walls].any()
    assert scene.truth[0, 0, :, 1:16].mean() / 64 == pytest.approx(0.5, abs=0.01)
    assert scene.truth[0, 0, :, 17:].mean() / 64 == pytest.approx(0.02, abs=0.003)


def test_the_hole_is_the_registered_disk():
    row, column = np.indices((128, 128))
    hole = scenarios.word(REGISTERED).with_hole().hole
    assert np.array_equal(hole, (row - 63.5) ** 2 + (column - 63.5) ** 2 <= 16**2)


def test_blobs_wrap_round_the_torus():
    assert scenarios.disk(32, np.zeros(2), 3)[[0, 0, -1, -1], [0, -1, 0, -1]].all()


def test_training_backgrounds_and_blobs_span_their_ranges():
    frames = lattice.render(scenarios.training(REGISTERED).states, 8) / 256
    background, peak = np.quantile(frames, 0.4, axis=(1, 2)), frames.max(axis=(1, 2))
    assert 0.03 < background.min() < 0.05 < 0.11 < background.max() < 0.13
    assert 0.4 < peak.min() < 0.6 < 0.8 < peak.max() < 0.9


def test_replay_is_the_start_of_training_and_held_out_is_not(small):
    larger = lattice.Study(small.settings, videos=25)
    assert np.array_equal(larger.scene("replay").truth, larger.videos[:20])
    assert np.array_equal(larger.videos[:20], small.videos)
    assert not {v.tobytes() for v in small.videos} & {
        v.tobytes() for v in small.scene("held_out").truth
    }


def test_the_world_model_is_the_truth_in_every_scenario(small):
    for name in lattice.study.SCENES:
        assert np.array_equal(small.run("W", name).frames, small.scene(name).truth)
    assert np.array_equal(small.scene("reverse").truth, small.scene("word").truth[:, ::-1])


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"vidoes": 50}, "Unknown parameter 'vidoes'. Did you mean 'videos'"),
        ({"videos": "1O"}, "videos must be a valid integer"),
        ({"videos": 20.5}, "videos must be a valid integer"),
        ({"videos": True}, "not true or false"),
        ({"videos": "nan"}, "videos"),
        ({"videos": "1e999"}, "videos"),
        ({"videos": 0}, "videos must be greater than or equal to 1"),
        ({"videos": 19}, "replay scenario"),
        ({"videos": 20_000}, "the limit is"),
        ({"seed": -1}, "seed must be greater than or equal to 0"),
        ({"frames": 20}, "hole is measured at frame 20"),
        ({"size": 64}, "word is 29 blocks wide"),
        ({"size": 130}, "multiple of block"),
    ],
)
def test_settings_that_cannot_run_are_refused(parameters, cause):
    with pytest.raises(InputError, match=cause):
        Settings(**parameters)


@pytest.mark.parametrize("typed", ["1e3", "1000", " 1000 ", "1000.0", 1e3, np.int64(1000)])
def test_a_number_means_the_same_however_it_is_typed(typed):
    assert Filming(videos=typed) == Filming(videos=1000)


@pytest.mark.parametrize("text", ["", "W0RLD", "WORLDS"])
def test_a_word_that_cannot_be_set_is_refused(text):
    with pytest.raises(InputError, match=r"letters from A to Z|At most 5 letters"):
        scenarios.word(REGISTERED, text)
