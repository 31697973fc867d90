"""The gas against an implementation that shares nothing with ours."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.lattice.worlds import world, worlds
from wmlib.lattice import evolve

GOLLY = shutil.which("bgolly")
BITS = np.array([4, 2, 1, 8])[:, None, None]  # Golly's values for east, north, west and south
COLLIDED = np.array([{5: 10, 10: 5}.get(code, code) for code in range(16)])

pytestmark = pytest.mark.skipif(
    not GOLLY and not os.environ.get("CI"), reason="needs bgolly, from Debian's package golly"
)


def golly(codes, generations):
    """Run Golly's HPP rule on a torus. Returns its pattern, cropped to the occupied sites."""
    height, width = codes.shape
    body = "$\n".join("".join(".ABCDEFGHIJKLMNO"[code] for code in row) for row in codes)
    header = f"#CXRLE Pos={-(width // 2)},{-(height // 2)}\n"
    header += f"x = {width}, y = {height}, rule = HPP:T{width},{height}\n"
    rules = Path(GOLLY).resolve().parents[1] / "share/golly/Rules"
    with tempfile.TemporaryDirectory() as folder:
        start, end = Path(folder, "start.rle"), Path(folder, "end.rle")
        start.write_text(f"{header}{body}!\n")
        options = ["-a", "RuleLoader", "-s", f"{rules}/", "-m", str(generations), "-o", end]
        subprocess.run([GOLLY, "-q", "-q", *options, start], check=True, capture_output=True)
        size, *lines = (line for line in end.read_text().splitlines() if line[0] != "#")
    columns, rows = map(int, re.findall(r"\d+", size)[:2])
    text = re.sub(r"(\d+)(\D)", lambda run: int(run[1]) * run[2], "".join(lines)).rstrip("!")
    pattern = np.zeros((rows, columns), int)
    for row, line in enumerate(text.split("$") if text else []):
        pattern[row, : len(line)] = [".ABCDEFGHIJKLMNO".index(site) for site in line]
    return pattern


def cropped(codes):
    rows, columns = np.nonzero(codes)
    return codes[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


@given(worlds(walled=False), st.integers(1, 30))
@example(world((1, 1), (4,), density=0.6), 3)
@example(world((9, 63)), 70)
@example(world((8, 65), (2,)), 70)
@example(world((5, 129)), 140)
def test_the_gas_agrees_with_golly(case, steps):
    # Golly streams first and collides second, so its run sits between two of our collisions.
    start = case[0].reshape(-1, *case[0].shape[-3:])
    for before, after in zip(start, evolve(start, steps), strict=True):
        if before.any():
            theirs = COLLIDED[golly(COLLIDED[(before * BITS).sum(axis=0)], steps)]
            assert np.array_equal(theirs, cropped((after * BITS).sum(axis=0)))
