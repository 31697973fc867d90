"""The same gas, run by Golly: an outside implementation, for the tests and the benchmark.

Golly is a simulator of cellular automata, and ships with this gas as its rule "HPP". It reads and
writes patterns as run-length encoded (RLE) text, with a symbol for each site's 4-bit code.
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from wmlib.arrays import Integers
from wmlib.lattice.world.arrays import Bits

PROGRAM = shutil.which("bgolly")
SYMBOLS = ".ABCDEFGHIJKLMNO"
COLLIDED = np.array([{5: 10, 10: 5}.get(code, code) for code in range(16)])  # after a collision


def codes(state: Bits) -> Integers:
    """Golly's number for each site, (H, W)."""
    return (state * np.array([4, 2, 1, 8])[:, None, None]).sum(axis=0)


def evolve(state: Bits, steps: int) -> Integers:
    """The codes after `steps` micro-steps on a torus, cropped to the occupied sites."""
    height, width = state.shape[1:]
    # Golly streams first and collides second, so its run sits between two of our collisions.
    body = "$\n".join("".join(SYMBOLS[code] for code in row) for row in COLLIDED[codes(state)])
    header = f"#CXRLE Pos={-(width // 2)},{-(height // 2)}\n"
    header += f"x = {width}, y = {height}, rule = HPP:T{width},{height}\n"
    program = Path(PROGRAM or "bgolly")
    rules = program.resolve().parents[1] / "share/golly/Rules"
    with tempfile.TemporaryDirectory() as folder:
        start, end = Path(folder, "start.rle"), Path(folder, "end.rle")
        start.write_text(f"{header}{body}!\n")
        options = ["-a", "RuleLoader", "-s", f"{rules}/", "-m", str(steps), "-o", str(end)]
        subprocess.run([program, "-q", "-q", *options, start], check=True, capture_output=True)
        return COLLIDED[_read_pattern(end.read_text())]


def _read_pattern(rle: str) -> Integers:
    """The codes in an RLE file, where "3A" means "AAA", "$" ends a row and "!" ends the pattern."""
    size, *lines = (line for line in rle.splitlines() if line[0] != "#")
    columns, rows = map(int, re.findall(r"\d+", size)[:2])
    text = re.sub(r"(\d+)(\D)", lambda run: int(run[1]) * run[2], "".join(lines)).rstrip("!")
    pattern = np.zeros((rows, columns), int)
    for row, line in enumerate(text.split("$") if text else []):
        pattern[row, : len(line)] = [SYMBOLS.index(site) for site in line]
    return pattern
