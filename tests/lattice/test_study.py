import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.programs import wmlib
from wmbook.bench import plain_lattice as plain
from wmlib import lattice, statistics
from wmlib.errors import InputError
from wmlib.lattice import PREDICTIONS, measures, scenarios
from wmlib.lattice.models import World, contexts
from wmlib.lattice.predictions import registered as predictions
from wmlib.lattice.world import camera, settings

SMALL = ["-p", "videos", "20", "-p", "size", "116", "-p", "frames", "21"]

# Copied from the registration, so that no threshold can move unnoticed.
REGISTRATION = """
P1 97 w_reverses yes, conserves yes, walls_empty yes, v1_replays yes
P2 60 v2_histogram_distance ≤ 0.1
P3 70 v1_frame2 < 0.5, w_prime_frame2 > 0.8
P4 55 v2_gap ≥ 0.1, v1_replays yes
P5 75 v2_transitions_changed ≥ 0.9, v2_runs_off ≥ 0.5
P6 70 v1_frame2 < 0.3, v2_frame2 > 0.6
P7 80 v1_wall_blocks ≥ 20, v2_wall_blocks ≥ 30, world_wall_blocks = 0
P8 60 world_deficit_kept yes, v1_held_out_ignores ≥ 0.8, v1_replay_ignores ≥ 0.8, v2_heals ≥ 0.5
P9 85 v1b_letters < 0.3, v2b_letters < 0.3, w_prime_letters < 0.3, w_returns yes
P10 75 v1_single_video ≥ 0.9, v2_fewest_videos ≥ 50, v2_median_crowd ≥ 10
P11 75 v3_held_out_exact yes, v3_word_exact yes, v3_wall_particles > 0
P12 90 w_prime_frame29 < 0.9, w_prime_conserves yes, w_prime_reverses yes
"""


def test_the_predictions_are_the_registered_ones():
    stated = [
        f"{p.id} {100 * p.confidence:.0f} "
        + ", ".join(f"{c.key} {c.requirement(lattice.Settings())}" for c in p.clauses)
        for p in PREDICTIONS.values()
    ]
    assert stated == REGISTRATION.strip().splitlines()


def test_every_other_number_is_the_registered_one():
    """Those that are in a clause's words, in the scenarios and in the models."""
    assert (predictions.DRIFT, predictions.WALL_FRAME, predictions.COPY_FRAME) == (0.02, 3, 4)
    assert (settings.HOLE_FRAME, settings.HEALED_FRAME, settings.RUNS) == (10, 20, 20)
    assert predictions.HEALED == 0.5
    assert dict(lattice.Settings()) == {
        "seed": 0,
        "videos": 200,
        "size": 128,
        "frames": 30,
        "block": 4,
    }
    assert camera.STEPS_PER_FRAME == 2
    assert contexts.THRESHOLDS.tolist() == [1, 3, 6, 10, 16, 25, 36]
    assert scenarios.BACKGROUND_DENSITY == (0.04, 0.12)
    assert (scenarios.BLOBS, scenarios.BLOB_RADIUS, scenarios.BLOB_DENSITY) == (
        (1, 3),
        (8, 20),
        (0.5, 0.8),
    )
    assert (scenarios.WORD, scenarios.WORD_DENSITY) == ("WORLD", (0.8, 0.05))
    assert scenarios.SLIT_DENSITY == (0.5, 0.02)


def test_the_plain_study_gives_the_same_scoreboard(small):
    ours, theirs = (lattice.scoreboard(s).as_json() for s in (small, plain.study(small.settings)))
    for board in (ours, theirs):
        del board["cost_per_frame"]["V3"]["unit"]
    assert ours == theirs


def test_the_checks_on_the_code_fail_for_a_faulty_world(small):
    class Faulty(World):
        def micro_step(self, state):
            bits = super().micro_step(replace(state, walls=None))
            bits[..., 58, 58] = False
            return bits

    broken = lattice.Study(small.settings)
    broken._models |= {"W": Faulty(), "W′": Faulty(), "V3": Faulty()}
    readings = [
        r
        for name in ("P1", "P8", "P11", "P12")
        for r in PREDICTIONS[name].judge(broken).readings.values()
    ]
    assert {r.clause.key for r in readings if r.value is True} == {"v1_replays"}


def test_a_result_does_not_depend_on_what_else_was_run(small):
    lattice.scoreboard(small)
    alone = lattice.Study(small.settings)
    for model in ("V2", "W'"):
        assert np.array_equal(alone.run(model, "word").frames, small.run(model, "word").frames)


def test_correlation_is_pearsons_and_counts_flat_frames():
    a, b = np.random.default_rng(0).integers(0, 65, (2, 5, 8, 8), np.uint8)
    expected = stats.pearsonr(*np.reshape([a, b], (2, 5, -1)).astype(float), axis=1).statistic
    a[1], b[3], expected[[1, 3]] = 7, 0, 0
    result = measures.correlation(a, b)
    assert result.values == pytest.approx(expected)
    assert result.flat == 2
    assert measures.correlation(np.full((8, 8), 0.1), b[0]).flat == 1


def test_the_deficit_is_the_particles_that_were_in_the_hole(small):
    scene = small.scene("held_out_hole")
    removed = (scene.states_at(10) & scene.hole).sum(axis=(1, 2, 3))
    deficit = measures.deficit(small.run("W", "held_out_hole"), small.run("W", "held_out"))
    assert not deficit[:, :10].any()
    assert (deficit[:, 10:] == removed[:, None]).all()


def test_intervals_agree_with_scipy():
    values = np.random.default_rng(0).normal(size=20)
    assert [*statistics.mean(values)][1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    for k in (0, 3, 20):
        assert [*statistics.mean(np.arange(20) < k)][1:] == pytest.approx(
            stats.binomtest(k, 20).proportion_ci()
        )


def test_unknown_names_are_refused(small):
    with pytest.raises(InputError, match="Unknown model 'V4'"):
        small.run("V4", "word")
    with pytest.raises(InputError, match="Did you mean 'held_out'"):
        small.run("V1", "held-out")


def test_a_twin_is_known_by_how_it_was_added_and_not_by_its_name(small):
    study = lattice.Study(small.settings)
    forward, backward = World(), World()
    study.add("Wb", forward)
    study.add("web", forward, backward)
    assert [study.twin(name) for name in ("W", "V1", "V1b", "web")] == ["W", "V1b", "V1b", "webb"]
    assert study.model("webb") is backward
    with pytest.raises(InputError, match="would replace 'web'"):
        study.add("we", World())


def test_a_result_prints_as_a_short_summary(small):
    run = small.run("V2", "held_out")
    verdict = PREDICTIONS["P5"].judge(small)
    accuracy = measures.accuracy(run)
    for result in (small, run, run.scene, accuracy, small.attribution, verdict, verdict.prediction):
        assert len(repr(result)) < 250
    assert f"mean r {accuracy.values.mean():.3f}" in repr(accuracy)
    assert repr(verdict) in repr(lattice.scoreboard(small))


def test_one_thread_and_two_print_the_same_study():
    one, two = (wmlib("lattice", "--json", NUMBA_NUM_THREADS=n) for n in "12")
    assert one.returncode == 0
    assert one.stdout == two.stdout
    assert json.loads(one.stdout)["registered"]


def test_the_command_prints_a_line_for_each_seed_in_order(small):
    lines = wmlib("lattice", "--json", "--seeds", "2-4", *SMALL).stdout.splitlines()
    boards = [json.loads(line) for line in lines]
    assert [board["seed"] for board in boards] == [2, 3, 4]
    assert boards[1] == lattice.scoreboard(small).as_json()


def test_other_settings_are_labelled(small):
    assert "NOT the registered settings" in str(lattice.scoreboard(small))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "vidoes", "50"], "Did you mean 'videos'"),
        (["-p", "size", "big"], "size must be a valid integer"),
        (["--seed", "-1"], "seed must be greater"),
        (["--seeds", "5-2"], "rising range"),
        (["--seeds", "0-1", "--seed", "3"], "only one of"),
        (["-p", "size", "128", "-p", "size", "256"], "given twice"),
    ],
)
def test_bad_arguments_exit_with_status_two(arguments, cause):
    done = wmlib("lattice", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_a_studys_settings_cannot_be_replaced_under_its_remembered_runs():
    study = lattice.Study()
    with pytest.raises(AttributeError, match="settings"):
        study.settings = study.settings.but(seed=1)
    assert study.settings.seed == 0
