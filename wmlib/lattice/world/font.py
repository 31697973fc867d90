"""The capital letters in which a starting state of the gas can spell a word.

A letter is 5 x 7 pixels of the gas's video, with strokes one pixel wide.
"""

from string import ascii_uppercase

import numpy as np

from wmlib.errors import InputError, expect
from wmlib.lattice.world.arrays import Bits

LETTER_HEIGHT = 7
LETTER_WIDTH = 5
LETTER_PITCH = 6  # a letter and the empty column after it
MAX_LETTERS = 200  # more than the widest frame holds

_SHEET = """
.###. ####. .###. ####. ##### ##### .###. #...# .###. ..### #...# #.... #...#
#...# #...# #...# #...# #.... #.... #...# #...# ..#.. ...#. #..#. #.... ##.##
#...# #...# #.... #...# #.... #.... #.... #...# ..#.. ...#. #.#.. #.... #.#.#
##### ####. #.... #...# ####. ####. #.### ##### ..#.. ...#. ##... #.... #.#.#
#...# #...# #.... #...# #.... #.... #...# #...# ..#.. ...#. #.#.. #.... #...#
#...# #...# #...# #...# #.... #.... #...# #...# ..#.. #..#. #..#. #.... #...#
#...# ####. .###. ####. ##### #.... .###. #...# .###. .##.. #...# ##### #...#

#...# .###. ####. .###. ####. .#### ##### #...# #...# #...# #...# #...# #####
#...# #...# #...# #...# #...# #.... ..#.. #...# #...# #...# #...# #...# ....#
##..# #...# #...# #...# #...# #.... ..#.. #...# #...# #...# .#.#. .#.#. ...#.
#.#.# #...# ####. #...# ####. .###. ..#.. #...# #...# #.#.# ..#.. ..#.. ..#..
#..## #...# #.... #.#.# #.#.. ....# ..#.. #...# #...# #.#.# .#.#. ..#.. .#...
#...# #...# #.... #..#. #..#. ....# ..#.. #...# .#.#. #.#.# #...# ..#.. #....
#...# .###. #.... .##.# #...# ####. ..#.. .###. ..#.. .#.#. #...# ..#.. #####
"""
_SHAPES = [  # for each letter, its rows as strings
    shape
    for half in _SHEET.strip().split("\n\n")
    for shape in zip(*map(str.split, half.splitlines()), strict=True)
]
_GLYPHS = dict(zip(ascii_uppercase, _SHAPES, strict=True)) | {" ": (".....",) * LETTER_HEIGHT}


def lettering(text: str) -> Bits:
    """A mask (7, columns), true on the strokes of `text`, with an empty column between letters."""
    expect("A word", text, str)
    letters = text.strip().upper()
    if len(letters) > MAX_LETTERS:
        raise InputError(f"A word may have {MAX_LETTERS} letters (got {len(letters):,}).")
    if not letters or set(letters) - set(_GLYPHS):
        raise InputError(f"A word needs letters from A to Z, and may have spaces (got {text!r}).")
    rows = (".".join(_GLYPHS[letter][row] for letter in letters) for row in range(LETTER_HEIGHT))
    return np.array([list(row) for row in rows]) == "#"
