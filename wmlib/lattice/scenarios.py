"""The training set and the six scenarios. See the chapter "Scenarios, measures and readings"."""

import numpy as np

from wmlib.arrays import Array
from wmlib.errors import InputError
from wmlib.lattice.world.arrays import Bits, check_size
from wmlib.lattice.world.font import lettering
from wmlib.lattice.world.scene import WORD, Scene, disk, fill
from wmlib.lattice.world.settings import RUNS, Filming
from wmlib.parameters import door, whole
from wmlib.threads import in_parallel

BACKGROUND_DENSITY = (0.04, 0.12)
BLOBS = (1, 3)
BLOB_DENSITY = (0.5, 0.8)
BLOB_RADIUS = (8, 20)
WORD_DENSITY, SLIT_DENSITY = (0.8, 0.05), (0.5, 0.02)  # each dense, then thin


@door
def blob_states(settings: Filming, stream: str, count: int) -> Bits:
    """States from the training distribution. A larger `count` extends a smaller one."""
    size = settings.size
    count = whole("runs", count, 1, 2**20)
    check_size("The states", count * 4 * size * size)
    states = np.empty((count, 4, size, size), np.bool_)

    def draw(part: slice) -> None:
        for index in range(part.start, part.stop):
            rng = settings.stream(stream, index)
            density = np.full((size, size), rng.uniform(*BACKGROUND_DENSITY), np.float32)
            for _ in range(rng.integers(*BLOBS, endpoint=True)):
                blob = disk(size, rng.uniform(0, size, 2), rng.uniform(*BLOB_RADIUS))
                density[blob] = rng.uniform(*BLOB_DENSITY)
            states[index] = fill(density, rng)

    in_parallel(draw, count, 8 * states.size)
    return states


def training(settings: Filming) -> Scene:
    return Scene("training", blob_states(settings, "training", settings.videos), settings)


@door
def replay(settings: Filming) -> Scene:
    """The first training videos themselves."""
    return Scene("replay", blob_states(settings, "training", min(RUNS, settings.videos)), settings)


def held_out(settings: Filming, runs: int = RUNS, name: str = "held_out") -> Scene:
    """New videos from the training distribution. Another `name` gives other videos."""
    return Scene(name, blob_states(settings, name, runs), settings)


@door
def word_box(settings: Filming, text: str = WORD) -> tuple[tuple[slice, slice], Bits]:
    """The block rows and columns that the word occupies, and its letters inside that box."""
    letters = lettering(text)
    height, width = letters.shape
    if width > settings.blocks:
        raise InputError(f"{text!r} is {width} blocks wide; a frame has {settings.blocks}.")
    top, left = (settings.blocks - height) // 2, (settings.blocks - width) // 2
    return (slice(top, top + height), slice(left, left + width)), letters


def word(settings: Filming, text: str = WORD) -> Scene:
    """Dense gas in the shape of a word, on a thin background."""
    box, letters = word_box(settings, text)
    density = np.full((settings.blocks,) * 2, WORD_DENSITY[1])
    density[box][letters] = WORD_DENSITY[0]
    state = fill(on_sites(density, settings), settings.stream("word"))
    return Scene("word", state[None], settings, text=text)


def slit_room(settings: Filming) -> int:
    """The block rows of the middle wall that are closed. The slit takes an eighth of them all."""
    return settings.blocks - max(1, round(settings.blocks / 8))


@door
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
