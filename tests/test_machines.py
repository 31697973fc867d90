"""Ordinary set-ups that must give the same results as ours."""

import pytest

from tests.programs import ROOT, contents, copy_of, edit, python, wmlib
from wmbook.publish.chapters import all_chapters

CENTROID = """
import numpy as np
from wmlib import ball
from wmlib.ball.world.box import SIZE
frame = np.zeros((SIZE, SIZE, 3), np.uint8)
frame[:8, :8] = 255
print(ball.centroid(frame)[0] * SIZE)
"""


def test_a_kernel_follows_an_edit_elsewhere_and_leaves_the_package_alone(tmp_path):
    home = copy_of(tmp_path / "copy", "wmlib")
    options = {"cwd": home, "PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": ""}
    before = contents(home)
    assert python("-c", CENTROID, **options, WMLIB_CACHE=str(tmp_path)).stdout == "4.0\n"
    assert contents(home) == before and any(tmp_path.rglob("*.nbc"))
    edit(home / "wmlib/ball/world/box.py", "SIZE = 64", "SIZE = 32")
    assert python("-c", CENTROID, **options, WMLIB_CACHE=str(tmp_path)).stdout == "4.0\n"

    before, nowhere = contents(home), f"{__file__}/cache"  # not even root can write there
    assert python("-c", CENTROID, **options, WMLIB_CACHE=nowhere).stdout == "4.0\n"
    assert contents(home) == before


def test_a_sweeps_cache_follows_an_edit_anywhere(tmp_path):
    home = copy_of(tmp_path, "wmlib")
    code = "from wmbook.experiments.ball.gaps import SWEEP; print(SWEEP.key({}, ''))"
    before = python("-c", code, cwd=home).stdout
    edit(home / "wmlib/ball/models/rnn/vision.py", "kl.clamp", "2 * kl.clamp")
    assert before and python("-c", code, cwd=home).stdout not in (before, "")


def test_a_limit_on_threads_holds_after_filming():
    code = """
import threading, numpy as np, torch
from wmlib import lattice
lattice.film(np.zeros((200, 4, 128, 128), bool))
print(torch.get_num_threads(), threading.active_count())
"""
    assert python("-c", code, OMP_NUM_THREADS="1").stdout == "1 1\n"


@pytest.mark.parametrize(
    "words", ["lattice -p videos 20", "ball --model objects --episodes 20", "lattice -p size 2000"]
)
def test_a_pipe_in_a_windows_code_page_gets_the_whole_output(words):
    done = wmlib(*words.split(), PYTHONIOENCODING="cp1252")
    assert done.returncode == 2 * ("2000" in words) and "Traceback" not in done.stderr
    assert "2000" in words or set("≥−") & set(done.stdout)


@pytest.mark.full
def test_the_networks_chapters_pass_on_one_thread_of_an_older_processor():
    older = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "OMP_NUM_THREADS": "1"}
    older |= {"MKL_ENABLE_INSTRUCTIONS": "AVX2", "OPENBLAS_CORETYPE": "Haswell"}
    paths = [x.path for x in all_chapters() if '"learned"' in x.path.read_text("utf-8")]
    pinned = "tests/ball/test_ball_architectures.py"
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", pinned, *paths, cwd=ROOT, **older)
    assert done.returncode == 0, done.stdout[-3000:]
