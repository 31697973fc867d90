"""The training set and the six scenarios. See the chapter "Scenarios, measures and readings"."""

from string import ascii_uppercase

import numpy as np

from wmlib.arrays import Array, Floats, Integers
from wmlib.errors import InputError
from wmlib.lattice.world.arrays import Bits, check_size
from wmlib.lattice.world.font import lettering
from wmlib.lattice.world.scene import WORD, Scene, disk, fill
from wmlib.lattice.world.settings import RUNS, Filming
from wmlib.parameters import Share, validated, whole
from wmlib.threads import in_parallel

BACKGROUND_DENSITY = (0.04, 0.12)
BLOBS = (1, 3)
BLOB_DENSITY = (0.5, 0.8)
BLOB_RADIUS = (8, 20)
WORD_DENSITY, SLIT_DENSITY = (0.8, 0.05), (0.5, 0.02)  # each dense, then thin


def _blobs(size: int, rng: np.random.Generator) -> Floats:
    density = np.full((size, size), rng.uniform(*BACKGROUND_DENSITY), np.float32)
    for _ in range(rng.integers(*BLOBS, endpoint=True)):
        blob = disk(size, rng.uniform(0, size, 2), rng.uniform(*BLOB_RADIUS))
        density[blob] = rng.uniform(*BLOB_DENSITY)
    return density


@validated
def blob_states(settings: Filming, stream: str, count: int) -> Bits:
    """States from the training distribution. A larger `count` extends a smaller one."""
    size = settings.size
    count = whole("runs", count, 1, 2**20)
    check_size("The states", count * 4 * size * size)
    states = np.empty((count, 4, size, size), np.bool_)

    def draw(part: slice) -> None:
        for index in range(part.start, part.stop):
            rng = settings.stream(stream, index)
            states[index] = fill(_blobs(size, rng), rng)

    in_parallel(draw, count, 8 * states.size)
    return states


def training(settings: Filming) -> Scene:
    return Scene("training", blob_states(settings, "training", settings.videos), settings)


@validated
def replay(settings: Filming) -> Scene:
    """The first training videos themselves."""
    return Scene("replay", blob_states(settings, "training", min(RUNS, settings.videos)), settings)


def held_out(settings: Filming, runs: int = RUNS, name: str = "held_out") -> Scene:
    """New videos from the training distribution. Another `name` gives other videos."""
    return Scene(name, blob_states(settings, name, runs), settings)


@validated
def word_box(settings: Filming, text: str = WORD) -> tuple[tuple[slice, slice], Bits]:
    """The block rows and columns that the word occupies, and its letters inside that box."""
    letters = lettering(text)
    height, width = letters.shape
    if width > settings.blocks:
        raise InputError(
            f"At most {(settings.blocks + 1) // 6} letters fit a frame (got {text!r})."
        )
    top, left = (settings.blocks - height) // 2, (settings.blocks - width) // 2
    return (slice(top, top + height), slice(left, left + width)), letters


def word(settings: Filming, text: str = WORD, thin: Share = WORD_DENSITY[1]) -> Scene:
    """Dense gas in the shape of a word, on a background of density `thin`."""
    box, letters = word_box(settings, text)
    density = np.full((settings.blocks,) * 2, thin)
    density[box][letters] = WORD_DENSITY[0]
    state = fill(on_sites(density, settings), settings.stream("word"))
    return Scene("word", state[None], settings, text=text)


def slit_room(settings: Filming) -> int:
    """The block rows of the middle wall that are closed. The slit takes an eighth of them all."""
    return settings.blocks - max(1, round(settings.blocks / 8))


@validated
def wall_blocks(settings: Filming, top: int | None = None) -> Bits:
    """A closed wall down the first block column, and one down the middle with a slit at `top`."""
    blocks, room = settings.blocks, slit_room(settings)
    top = room // 2 if top is None else whole("top", top, 0, room)
    walls = np.zeros((blocks, blocks), np.bool_)
    walls[:, [0, blocks // 2]] = True
    walls[top : top + blocks - room, blocks // 2] = False
    return walls


def slit(settings: Filming, top: int | None = None) -> Scene:
    """Dense gas behind a wall with a slit, whose first block row is `top`."""
    walls = wall_blocks(settings, top)
    density = np.full(walls.shape, SLIT_DENSITY[1])
    density[:, : settings.blocks // 2] = SLIT_DENSITY[0]
    density[walls] = 0
    state = fill(on_sites(density, settings), settings.stream("slit"))
    return Scene("slit", state[None], settings, on_sites(walls, settings))


def on_sites(blocks: Array, settings: Filming) -> Array:
    """A value for each block, as one for each of its sites."""
    return blocks.repeat(settings.block, axis=0).repeat(settings.block, axis=1)


# The scenes below are not the registration's. Each is one run, drawn afresh for each `index`.


def moved(array: Array, shift: Integers, turns: int) -> Array:
    """Rolled round the torus, and then given some quarter turns."""
    return np.rot90(np.roll(array, shift, (0, 1)), turns)


def _placed(
    name: str, settings: Filming, density: Floats, walls: Bits | None, rng: np.random.Generator
) -> Scene:
    """A scene from each site's density and each block's walls, moved and turned at random."""
    shift, turns = settings.block * rng.integers(settings.blocks, size=2), int(rng.integers(4))
    mask = np.zeros(density.shape, bool) if walls is None else on_sites(walls, settings)
    density, mask = moved(density, shift, turns), moved(mask, shift, turns)
    return Scene(name, fill(density * ~mask, rng)[None], settings, None if walls is None else mask)


def any_word(settings: Filming, index: int, thin: float = WORD_DENSITY[1]) -> Scene:
    """Five random letters, in the word's usual place."""
    rng = settings.stream("any word", index)
    text = "".join(rng.choice(list(ascii_uppercase), len(WORD)))
    return word(settings.but(seed=int(rng.integers(2**50))), text, thin)


def any_slit(settings: Filming, index: int) -> Scene:
    """A dense room of any width, place and direction, with a slit of three to six blocks."""
    rng, blocks = settings.stream("any slit", index), settings.blocks
    width, walls = rng.integers(blocks // 3, blocks * 5 // 8), np.zeros((blocks, blocks), bool)
    walls[:, 0] = walls[:, width] = True
    walls[: rng.integers(3, 7), width] = False
    density = np.full(walls.shape, rng.uniform(SLIT_DENSITY[1], BACKGROUND_DENSITY[1]))
    density[:, :width] = rng.uniform(0.4, 0.6)
    return _placed(f"slit {index}", settings, on_sites(density, settings), walls, rng)


def barriers(settings: Filming, index: int) -> Scene:
    """Blobs among one to three straight walls. Half of the walls have dense gas along one side."""
    rng, blocks = settings.stream("barriers", index), settings.blocks
    density, walls = _blobs(settings.size, rng), np.zeros((blocks, blocks), bool)
    density[density < 0.2] *= rng.choice([0.3, 1])
    for _ in range(rng.integers(1, 4)):
        length, depth = rng.integers(blocks // 4, blocks * 9 // 8), rng.integers(3, blocks // 2)
        if rng.random() < 0.5:
            density[: length * settings.block, : depth * settings.block] = rng.uniform(0.3, 0.7)
        walls[:length, 0] = True
        shift, turns = rng.integers(blocks, size=2), int(rng.integers(4))
        walls, density = moved(walls, shift, turns), moved(density, shift * settings.block, turns)
    return _placed(f"barriers {index}", settings, density, walls, rng)


def speckles(settings: Filming, index: int) -> Scene:
    """Dense blocks scattered at random inside the blobs: fine detail, and no letters."""
    rng = settings.stream("speckles", index)
    density = _blobs(settings.size, rng)[:: settings.block, :: settings.block]
    inside = np.any([np.roll(density, n, axis) > 0.2 for n in (1, -1) for axis in (0, 1)], axis=0)
    dense = inside & (rng.random(density.shape) < rng.uniform(0.2, 0.7))
    density = np.where(dense, rng.uniform(0.6, 0.9), density.min())
    return _placed(f"speckles {index}", settings, on_sites(density, settings), None, rng)
