"""A call changes nothing of the caller's, and nothing of the caller's changes a result later."""

import os
import random
from pathlib import Path

import numba
import numpy as np
import pytest
import torch

from wmlib import lattice
from wmlib.lattice import rivals, trained
from wmlib.lattice.models import Mosaic, Recall


def process_state():
    environment = dict(os.environ)
    environment.pop("TORCHINDUCTOR_CACHE_DIR", None)  # torch sets it when its optimisers first load
    return {
        "Python's generator": random.getstate(),
        "NumPy's generator": repr(np.random.get_state()),  # noqa: NPY002
        "torch's generator": torch.get_rng_state().tolist(),
        "threads": torch.get_num_threads(),
        "gradients": torch.is_grad_enabled(),
        "precision": (torch.get_default_dtype(), torch.is_autocast_enabled("cpu")),
        "determinism": torch.are_deterministic_algorithms_enabled(),
        "floating-point errors": np.geterr(),
        "Numba's cache": numba.config.CACHE_DIR,
        "folder": Path.cwd(),
        "environment": environment,
    }


def test_running_and_training_leave_the_process_as_it_was(small):
    before = process_state()
    study = rivals.add_rivals(lattice.Study(small.settings))
    lattice.PREDICTIONS["P6"].judge(study)
    lattice.infer_start(small.videos[0, 1:3], last=2)
    for name in (*rivals.PARTICLES, *rivals.SAMPLES, *rivals.MEANS):
        study.run(name, "word")
    for name in ("network", "diffusion network", "descent rule"):
        trained.RECIPES[name].but(updates=1, batch=1).train(small.scene("word"))
    assert process_state() == before


def test_a_scene_keeps_its_truth_when_the_caller_reuses_its_arrays(small):
    original = small.scene("slit").with_hole()
    states, walls, hole = original.states.copy(), original.walls.copy(), original.hole.copy()
    scene = lattice.Scene("mine", states, small.settings, walls, hole)
    truth = scene.truth
    for array in (states, walls, hole):
        array[:] = False
    assert np.array_equal(small.run("W", scene).frames, truth)


@pytest.mark.parametrize("kind", [Recall, Mosaic])
def test_a_model_keeps_its_videos_when_the_caller_reuses_the_array(small, kind):
    videos = small.videos.copy()
    model = kind(videos)
    videos[:] = 0
    scene = small.scene("word")
    expected = lattice.run(kind(small.videos), scene).frames
    assert np.array_equal(lattice.run(model, scene).frames, expected)
