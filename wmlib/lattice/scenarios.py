"""The starting states of the gas that models are trained and tested on.

A state has four bits at each *site* of an H x W grid, one for a particle moving in each direction,
and a *density* is the probability that a bit is set. A frame of the video has h x w *blocks*, each
a square of sites. A `Scene` is a batch of *runs*, each from its own starting state.

The first half of this file draws the *registered* scenes, on which the book's predictions were made
in advance: see the chapter "Scenarios, measures and readings". The second half draws random scenes
of those kinds, for the audit and for exploratory experiments.
"""

from __future__ import annotations

from string import ascii_uppercase

import numpy as np

from wmlib.arrays import Array, Floats, Integers
from wmlib.errors import InputError
from wmlib.lattice.world.arrays import Bits, check_size
from wmlib.lattice.world.font import LETTER_PITCH, lettering
from wmlib.lattice.world.scene import WORD, Scene, disk, fill
from wmlib.lattice.world.settings import RUNS, Filming
from wmlib.parameters import Share, validated, whole
from wmlib.threads import in_parallel

# A training video starts with dense disks, the blobs, on a thin background. These are ranges.
BACKGROUND_DENSITY = (0.04, 0.12)
BLOBS = (1, 3)
BLOB_DENSITY = (0.5, 0.8)
BLOB_RADIUS = (8, 20)  # in sites
BLOB_THRESHOLD = 0.2  # a density between any background's and any blob's

WORD_DENSITY = (0.8, 0.05)  # in the letters, and around them
SLIT_DENSITY = (0.5, 0.02)  # behind the wall, and beyond it
DRAWING_WORK = 8  # drawing one bit takes about as long as touching this many bytes


def blob_density(size: int, rng: np.random.Generator) -> Floats:
    """Each site's density, (size, size), at the start of a training video."""
    density = np.full((size, size), rng.uniform(*BACKGROUND_DENSITY), np.float32)
    for _ in range(rng.integers(*BLOBS, endpoint=True)):
        blob = disk(size, centre=rng.uniform(0, size, 2), radius=rng.uniform(*BLOB_RADIUS))
        density[blob] = rng.uniform(*BLOB_DENSITY)
    return density


@validated
def blob_states(settings: Filming, stream: str, count: int) -> Bits:
    """States (count, 4, size, size) from the training distribution.

    `stream` names their random numbers. A larger `count` begins with a smaller one's states.
    """
    size = settings.size
    count = whole("runs", count, 1, 2**20)
    check_size("The states", count * 4 * size * size)
    states = np.empty((count, 4, size, size), np.bool_)

    def draw(part: slice) -> None:
        for index in range(part.start, part.stop):
            rng = settings.stream(stream, index)
            states[index] = fill(blob_density(size, rng), rng)

    in_parallel(draw, count, work=DRAWING_WORK * states.size)
    return states


def training(settings: Filming) -> Scene:
    """The runs whose videos the models learn from.

    Parameters
    ----------
    settings : Filming
        The seed and the sizes, such as `study.settings`.

    Returns
    -------
    Scene
        `settings.videos` runs, each of which starts from dense disks on a thin background.
    """
    return Scene("training", blob_states(settings, "training", settings.videos), settings)


@validated
def replay(settings: Filming) -> Scene:
    """The first training runs themselves, which a model may have memorised.

    Parameters
    ----------
    settings : Filming
        The seed and the sizes, such as `study.settings`.

    Returns
    -------
    Scene
        The first 20 training runs, or all of them if there are fewer.
    """
    return Scene("replay", blob_states(settings, "training", min(RUNS, settings.videos)), settings)


def held_out(settings: Filming, runs: int = RUNS, name: str = "held_out") -> Scene:
    """New runs from the training distribution.

    Parameters
    ----------
    settings : Filming
        The seed and the sizes, such as `study.settings`.
    runs : int
        How many runs to draw.
    name : str
        The scene's name, which also picks the random stream: another name gives other runs.

    Returns
    -------
    Scene
        The runs.
    """
    return Scene(name, blob_states(settings, name, runs), settings)


@validated
def word_box(settings: Filming, text: str = WORD) -> tuple[tuple[slice, slice], Bits]:
    """Where a word lies in the frame, and its shape.

    Parameters
    ----------
    settings : Filming
        The sizes of the frame.
    text : str
        Letters from A to Z, and spaces.

    Returns
    -------
    box : tuple of slice
        The rows and columns of a frame that the word occupies, as in `frame[box]`.
    letters : array of bool
        Which blocks of that box are part of a letter.
    """
    letters = lettering(text)
    height, width = letters.shape
    if width > settings.blocks:
        most = (settings.blocks + 1) // LETTER_PITCH  # the last letter needs no gap after it
        raise InputError(f"At most {most} letters fit a frame (got {text!r}).")
    top = (settings.blocks - height) // 2
    left = (settings.blocks - width) // 2
    return (slice(top, top + height), slice(left, left + width)), letters


def word(settings: Filming, text: str = WORD, thin: Share = WORD_DENSITY[1]) -> Scene:
    """Dense gas in the shape of a word, unlike anything in the training videos.

    Parameters
    ----------
    settings : Filming
        The seed and the sizes, such as `study.settings`.
    text : str
        Letters from A to Z, and spaces. Five fit a frame of the default size.
    thin : float
        The density of the gas around the letters, from 0 to 1. Inside them it is 0.8.

    Returns
    -------
    Scene
        One run.
    """
    box, letters = word_box(settings, text)
    density = np.full((settings.blocks, settings.blocks), thin)
    density[box][letters] = WORD_DENSITY[0]
    state = fill(on_sites(density, settings), settings.stream("word"))
    return Scene("word", state[None], settings, text=text)


def slit_room(settings: Filming) -> int:
    """How many rows of the middle wall are closed, which is also the slit's last possible `top`."""
    slit_rows = max(1, round(settings.blocks / 8))
    return settings.blocks - slit_rows


@validated
def wall_blocks(settings: Filming, top: int | None = None) -> Bits:
    """The walls of the slit scene: one down the left edge, and one down the middle with a gap.

    Parameters
    ----------
    settings : Filming
        The sizes of the frame.
    top : int, optional
        The first row of blocks in the gap. By default the gap is in the middle.

    Returns
    -------
    array of bool
        (h, w), true where a block is wall.
    """
    blocks = settings.blocks
    closed_rows = slit_room(settings)
    top = closed_rows // 2 if top is None else whole("top", top, 0, closed_rows)
    walls = np.zeros((blocks, blocks), np.bool_)
    walls[:, [0, blocks // 2]] = True
    walls[top : top + blocks - closed_rows, blocks // 2] = False
    return walls


def slit(settings: Filming, top: int | None = None) -> Scene:
    """Dense gas behind a wall with a slit in it. No training video has a wall.

    Parameters
    ----------
    settings : Filming
        The seed and the sizes, such as `study.settings`.
    top : int, optional
        The first row of blocks in the slit. By default the slit is in the middle.

    Returns
    -------
    Scene
        One run, in which the gas streams out to the right.
    """
    walls = wall_blocks(settings, top)
    density = np.full(walls.shape, SLIT_DENSITY[1])
    density[:, : settings.blocks // 2] = SLIT_DENSITY[0]
    density[walls] = 0
    state = fill(on_sites(density, settings), settings.stream("slit"))
    return Scene("slit", state[None], settings, on_sites(walls, settings))


def on_sites(blocks: Array, settings: Filming) -> Array:
    """Give every site the value of the block that it lies in.

    Parameters
    ----------
    blocks : array
        A value for each block, (h, w).
    settings : Filming
        The sizes, of which only a block's side is used.

    Returns
    -------
    array
        A value for each site, (H, W).
    """
    return blocks.repeat(settings.block, axis=0).repeat(settings.block, axis=1)


# The scenes below are not registered. Each is one run, drawn afresh for each `index`.


def moved(array: Array, shift: Integers, turns: int) -> Array:
    """A 2-D array, shifted by (rows, columns) with wrap-around and then given quarter turns."""
    return np.rot90(np.roll(array, shift, (0, 1)), turns)


def placed_at_random(
    name: str, settings: Filming, density: Floats, walls: Bits | None, rng: np.random.Generator
) -> Scene:
    """A scene from each site's density and each block's walls, shifted and rotated at random."""
    shift = settings.block * rng.integers(settings.blocks, size=2)
    turns = int(rng.integers(4))
    density = moved(density, shift, turns)
    if walls is not None:
        walls = moved(on_sites(walls, settings), shift, turns)
        density = density * ~walls
    return Scene(name, fill(density, rng)[None], settings, walls)


def any_word(settings: Filming, index: int, thin: float = WORD_DENSITY[1]) -> Scene:
    """Five random letters, in the word's usual place.

    Parameters
    ----------
    settings : Filming
        The seed and the sizes.
    index : int
        Which draw to make. Each gives other letters and other particles.
    thin : float
        The density of the gas around the letters, from 0 to 1.

    Returns
    -------
    Scene
        One run, whose `text` holds the letters.
    """
    rng = settings.stream("any word", index)
    text = "".join(rng.choice(list(ascii_uppercase), len(WORD)))
    seed = int(rng.integers(2**50))  # so that the particles differ too
    return word(settings.but(seed=seed), text, thin)


def any_slit(settings: Filming, index: int) -> Scene:
    """A room of dense gas, of random width, place and direction, with a slit of 3 to 6 blocks.

    Parameters
    ----------
    settings : Filming
        The seed and the sizes.
    index : int
        Which draw to make.

    Returns
    -------
    Scene
        One run.
    """
    rng = settings.stream("any slit", index)
    blocks = settings.blocks
    width = int(rng.integers(blocks // 3, blocks * 5 // 8))
    walls = np.zeros((blocks, blocks), bool)
    walls[:, [0, width]] = True
    walls[: rng.integers(3, 7), width] = False  # the slit
    # The room has about the registered slit's density, and the rest is thin.
    density = np.full(walls.shape, rng.uniform(SLIT_DENSITY[1], BACKGROUND_DENSITY[1]))
    density[:, :width] = rng.uniform(0.4, 0.6)
    return placed_at_random(f"slit {index}", settings, on_sites(density, settings), walls, rng)


def barriers(settings: Filming, index: int) -> Scene:
    """Blobs among one to three straight walls. Half of the walls have dense gas along one side.

    Parameters
    ----------
    settings : Filming
        The seed and the sizes.
    index : int
        Which draw to make.

    Returns
    -------
    Scene
        One run.
    """
    rng = settings.stream("barriers", index)
    blocks = settings.blocks
    density = blob_density(settings.size, rng)
    density[density < BLOB_THRESHOLD] *= rng.choice([0.3, 1])  # at times, a thinner background
    walls = np.zeros((blocks, blocks), bool)
    for _ in range(rng.integers(1, 4)):
        # Each wall is drawn down the left edge, and then everything so far is moved at random.
        length = rng.integers(blocks // 4, blocks * 9 // 8)  # in blocks: some span the whole frame
        depth = rng.integers(3, blocks // 2)  # of the dense gas beside it
        if rng.random() < 0.5:
            density[: length * settings.block, : depth * settings.block] = rng.uniform(0.3, 0.7)
        walls[:length, 0] = True
        shift = rng.integers(blocks, size=2)
        turns = int(rng.integers(4))
        walls = moved(walls, shift, turns)
        density = moved(density, shift * settings.block, turns)
    return placed_at_random(f"barriers {index}", settings, density, walls, rng)
