"""The models against brute force: loops written straight from their definitions."""

from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.lattice.worlds import world, worlds
from wmbook.bench import plain_lattice as plain
from wmlib import lattice
from wmlib.errors import InputError
from wmlib.lattice.models import LearnedRule, Mosaic, Recall
from wmlib.lattice.models.contexts import level_table
from wmlib.lattice.models.video import pixel_edit
from wmlib.lattice.models.world import Microstate

seeds = st.integers(0, 2**32)


@given(seeds, st.sampled_from([2, 4, 65]), st.sampled_from([1, 2, 5, 40]))
def test_recall_returns_what_followed_the_first_nearest_pair(seed, values, side):
    rng = np.random.default_rng(seed)  # few values and small frames make ties common
    videos = rng.integers(0, values, (4, 6, side, side))
    before, now = rng.integers(0, values, (2, 5, side, side), np.uint8)
    (_, made), notes = Recall(videos).step((before, now), rng)
    for run in range(5):
        distance, video, t = min(
            (((videos[v, t - 1] - before[run]) ** 2 + (videos[v, t] - now[run]) ** 2).sum(), v, t)
            for v in range(4)
            for t in range(1, 5)
        )
        assert [notes[key][run] for key in ("distance", "video", "frame")] == [
            distance,
            video,
            t + 1,
        ]
        assert np.array_equal(made[run], videos[video, t + 1])


def test_recall_is_exact_where_float32_and_int32_are_not():
    videos = np.full((2, 3, 200, 200), 256)
    videos[1, 0, 0, 0] = 255
    empty = np.zeros((1, 200, 200), np.uint16)
    _, notes = Recall(videos, block=8).step((empty, empty), None)
    assert notes["video"][0] == 1
    assert notes["distance"][0] == 2 * 200 * 200 * 256**2 - 511


def level(count):
    return sum(count >= threshold for threshold in (1, 3, 6, 10, 16, 25, 36))


def contexts(before, now, y, x):
    rows, columns = now.shape
    patch = [int(now[(y + i) % rows, (x + j) % columns]) for i in (-1, 0, 1) for j in (-1, 0, 1)]
    levels, around = tuple(map(level, patch)), Fraction(sum(patch) - patch[4], 8)
    return [(levels, level(before[y, x])), levels, (levels[4], level(around)), levels[4]]


def test_the_mosaic_and_its_attribution_agree_with_brute_force():
    answered = set()
    for seed in range(6):
        settings = lattice.Filming(size=12 + 4 * seed, frames=5)
        rng = np.random.default_rng(seed)
        densities = np.linspace(0.003, 0.7, 14)[:, None, None, None] ** (1 + seed % 2)
        videos = lattice.film(rng.random((14, 4, settings.size, settings.size)) < densities, 5)
        videos[-1, 1, :2].flat[:6] = 0, 1, 3, 6, 10, 16  # so that every level has an example
        videos[-1, 2, 0, :2] = 25, 36
        patchy = rng.random((3, 1, settings.blocks, settings.blocks)) ** 4
        patchy[0] = 0.01
        states = rng.random((3, 4, settings.size, settings.size)) < patchy.repeat(4, 2).repeat(4, 3)
        examples = defaultdict(list)
        for v, t, y, x in np.ndindex(videos[:, 2:].shape):
            for key in enumerate(contexts(videos[v, t], videos[v, t + 1], y, x)):
                examples[key].append((v, t + 2, y, x))

        model = Mosaic(videos)
        run = lattice.run(model, lattice.Scene("test", states, settings), seed)
        source = model.attribute(run)
        draws = np.random.default_rng(seed)
        for t in range(2, 5):
            for (b, y, x), uniform in np.ndenumerate(draws.random(run.frames[:, t].shape)):
                keys = enumerate(contexts(run.frames[b, t - 2], run.frames[b, t - 1], y, x))
                key = next(key for key in keys if key in examples)
                peers = examples[key]
                example = peers[int(uniform * len(peers))]
                crowd = sum(videos[peer] == videos[example] for peer in peers)
                assert run.frames[b, t, y, x] == videos[example]
                found = [field[b, t - 2, y, x] for field in vars(source).values()]
                assert found == [*example, key[0], len(peers), crowd]
                answered.add(key[0])
        assert np.array_equal(run.notes["cost"], (source.context + 1).sum(axis=(2, 3)))
    assert answered == {0, 1, 2, 3}


def test_the_mosaic_refuses_a_level_that_it_never_saw():
    full = np.full((1, 3, 3), 64, np.uint8)
    with pytest.raises(InputError, match="level of count 64"):
        Mosaic(np.zeros((1, 3, 3, 3))).step((full, full), np.random.default_rng(0))


def test_levels_scale_with_the_block():
    assert level_table(4).tolist() == [level(count) for count in range(65)]
    assert level_table(8)[::4].tolist() == level_table(4).tolist()
    assert level_table(1).tolist() == [0, 1, 2, 3, 3]


@given(worlds(walled=False, batch=st.just((2,))), st.integers(0, 3))
def test_the_learned_rule_agrees_with_plain_numpy_on_seen_and_unseen_patterns(case, steps):
    other = Microstate(world(case[0].shape[2:], (2,), seed=1)[0], None, 1)
    ours, theirs = LearnedRule(case[0], steps), plain.PlainRule(case[0], steps)
    assert np.array_equal(ours.table & 15, theirs.table)
    assert np.array_equal(ours.micro_step(other), theirs.micro_step(other))


def test_the_learned_rule_knows_only_what_it_saw():
    rule = LearnedRule(np.zeros((4, 8, 8)), 5)
    assert rule.seen == 1
    assert not rule.micro_step(Microstate(np.ones((1, 4, 8, 8), bool), None, 4)).any()


def test_the_pixel_edit_rounds_halves_to_even_and_leaves_floats_unrounded():
    hole = np.zeros((4, 12), bool)
    hole[:2] = True
    frames = np.array([[[1, 3, 64]]], np.uint8)
    assert pixel_edit(frames, hole).tolist() == [[[0, 2, 32]]]
    assert pixel_edit(frames.astype("f4"), hole).tolist() == [[[0.5, 1.5, 32]]]


@pytest.mark.parametrize("name", ["W", "W′", "V1", "V2", "V3"])
def test_a_holed_run_is_its_twin_until_frame_ten_shows_the_hole(small, name):
    holed, twin = small.run(name, "held_out_hole"), small.run(name, "held_out")
    assert np.array_equal(holed.frames[:, :10], twin.frames[:, :10])
    assert not holed.frames[:, 10, 13:16, 13:16].any()
    assert np.array_equal(holed.frames[:, 10, :8], twin.frames[:, 10, :8])


def test_far_from_the_hole_the_mosaic_draws_as_its_twin_does(small):
    holed, twin = small.run("V2", "held_out_hole"), small.run("V2", "held_out")
    assert np.array_equal(holed.frames[:, :15, :5], twin.frames[:, :15, :5])


def test_a_model_refuses_frames_of_another_size(small):
    with pytest.raises(InputError, match="trained on"):
        lattice.run(small.model("V1"), lattice.Study().scene("word"))
