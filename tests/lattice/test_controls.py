"""The measures behind the book's controls on the gas."""

import numpy as np
import pytest

from wmbook.experiments.lattice import stand_ins, tracing, varied
from wmlib.lattice import Filming, scenarios


def test_agreement_gives_no_credit_for_the_frame_that_was_shown():
    shown, own, other = np.random.default_rng(0).standard_normal((3, 5, 40, 40))
    assert np.abs(stand_ins.agreement(9 * shown + own, 9 * shown + other, shown)).max() < 0.1
    assert stand_ins.agreement(9 * shown + own, own - shown, shown) == pytest.approx(1)


def test_the_searches_by_picture_find_where_a_frame_or_a_mark_came_from():
    videos = tracing.planted()
    copies = videos[10:13, 5]
    assert tracing.by_frame(copies, videos).tolist() == [10, 11, 12]
    assert tracing.by_patch(copies, videos).tolist() == [10, 11, 12]
    prompts = tracing.prompts()
    marked = np.stack([prompts[mark][0, -1] for mark in tracing.MARKS])
    assert tracing.by_patch(marked, videos).tolist() == [0, 1, 2]


def test_retraining_finds_the_one_video_that_matters_and_how_much():
    kept = np.random.default_rng(0).random((40, 10)) < 0.5
    errors = np.where(kept[:, [3, 7]], 1.0, 4.0)
    named = tracing._by_retraining(errors, kept)
    assert named.tolist() == [3, 7]
    assert tracing._harm(errors, kept[:, named]).value == 4
    innocent = tracing._harm(errors, kept[:, [0, 1]])
    assert innocent.low < 1 < innocent.high


def test_the_linear_map_recovers_a_linear_law():
    frames = np.random.default_rng(0).standard_normal((9, 2, 8, 8))
    later = np.roll(frames[:, 1], 1, axis=2) + np.roll(frames[:, 1], -1, axis=2) - frames[:, 0]
    assert varied._linear_map(frames[:6], later[:6], frames[6:]) == pytest.approx(later[6:])


def test_the_true_flow_is_one_and_a_frozen_gas_has_none():
    scene = scenarios.any_slit(Filming(), 0)
    film = scene.truth[0]
    assert varied.flow_ratio(film, scene) == 1
    assert varied.flow_ratio(film[[0, 0]], scene) == 0
