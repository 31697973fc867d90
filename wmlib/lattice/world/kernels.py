"""The gas's inner loops, or *kernels*, compiled by Numba. `packed.py` prepares their arrays.

A state has four bits at each *site* of an H x W grid, for particles that move east, north, west and
south. In a step they *stream*, or move by one site, and *collide*: see `gas.py`. Each direction is
a *plane* of bits, and up to 64 sites of a row share one 64-bit *word*. A packed batch of B states
is uint64 (B, planes, columns, H): bit i of the word in column c is the site c x `bits` + i.
Moving east or west is then a bit shift, moving north or south is a step to the next word, and a
collision is a few logical operations, each on 64 sites at once.

The first part of the file teaches Numba a vector of eight words, so that one instruction also
covers eight rows. The second part is the gas.
"""

import operator
from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from wmlib.compiled import inlined, kernel
from wmlib.lattice.world.arrays import Frames

Words = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Word = np.uint64  # in a kernel, a vector of words can take its place

LANES = 8  # words in a vector
ONE = np.uint64(1)
FULL = ~np.uint64(0)

# Columns are too short for the compiler's own vectoriser, so the vector type is spelt out.
# LLVM lowers it to whatever the processor has: AVX-512, AVX2, NEON or plain words.
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANES)
_SITES = ir.VectorType(ir.IntType(8), 64)
_FLAGS = ir.VectorType(ir.IntType(1), 64)


class _Lanes(Type):
    """Numba's type for a vector of eight words."""


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(operation: object, instruction: str) -> None:
    """Compile a Python operator on two vectors to one LLVM instruction."""
    type_callable(operation)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(operation, _Lanes, _Lanes)(
        lambda context, builder, signature, args: getattr(builder, instruction)(*args)
    )


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.add, "add")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")

# An intrinsic is given its arguments' types when a kernel that calls it is compiled. It returns its
# signature, and a function that emits its LLVM instructions.
Intrinsic = tuple[Signature, Callable[..., Value]]
Values = Sequence[Value]


def _pointer(
    context: BaseContext, llvm: IRBuilder, call: Signature, args: Values, to: ir.Type
) -> Value:
    """The address of element args[1] of the contiguous array args[0], as a pointer `to` a type."""
    data = context.make_array(call.args[0])(context, llvm, args[0]).data
    return llvm.bitcast(llvm.gep(data, [args[1]]), to.as_pointer())


@intrinsic
def _broadcast(_: object, word: Type) -> Intrinsic:
    """A vector with this word in every lane."""

    def emit(context: BaseContext, llvm: IRBuilder, call: Signature, args: Values) -> Value:
        first = llvm.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        return llvm.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.uint64), emit


@intrinsic
def _load(_: object, words: Type, at: Type) -> Intrinsic:
    """words[at : at + 8] as a vector."""

    def emit(context: BaseContext, llvm: IRBuilder, call: Signature, args: Values) -> Value:
        return llvm.load(_pointer(context, llvm, call, args, _VECTOR), align=8)

    return _lanes(words, types.intp), emit


@intrinsic
def _store(_: object, words: Type, at: Type, vector: Type) -> Intrinsic:
    """words[at : at + 8] = vector."""

    def emit(context: BaseContext, llvm: IRBuilder, call: Signature, args: Values) -> None:
        llvm.store(args[2], _pointer(context, llvm, call, args, _VECTOR), align=8)

    return types.void(words, types.intp, vector), emit


@intrinsic
def _read_sites(_: object, sites: Type, at: Type) -> Intrinsic:
    """The Booleans sites[at : at + 64] as the bits of one word."""

    def emit(context: BaseContext, llvm: IRBuilder, call: Signature, args: Values) -> Value:
        booleans = llvm.load(_pointer(context, llvm, call, args, _SITES), align=1)
        return llvm.bitcast(llvm.icmp_unsigned("!=", booleans, _SITES(None)), _WORD)

    return types.uint64(sites, types.intp), emit


@intrinsic
def _write_sites(_: object, sites: Type, at: Type, word: Type) -> Intrinsic:
    """Write the bits of one word to the Booleans sites[at : at + 64]."""

    def emit(context: BaseContext, llvm: IRBuilder, call: Signature, args: Values) -> None:
        booleans = llvm.zext(llvm.bitcast(args[2], _FLAGS), _SITES)
        llvm.store(booleans, _pointer(context, llvm, call, args, _SITES), align=1)

    return types.void(sites, types.intp, types.uint64), emit


@kernel
def _low_bits(count: int) -> Word:
    """A word whose lowest `count` bits are set."""
    return FULL >> np.uint64(64 - count)


@kernel
def pack(sites: Bytes, packed: Words, bits: int) -> None:
    """Fill `packed`, (planes, columns, H), from `sites`, (planes, H, W), `bits` sites to a word."""
    planes, height, width = sites.shape
    flat = sites.reshape(-1)
    for plane in range(planes):
        for column in range(packed.shape[1]):
            used = min(bits, width - column * bits)
            for row in range(height):
                at = (plane * height + row) * width + column * bits
                word = np.uint64(0)
                if at + 64 <= flat.size:
                    word = _read_sites(flat, at) & _low_bits(used)
                else:
                    for bit in range(used):
                        word |= np.uint64(flat[at + bit] != 0) << np.uint64(bit)
                packed[plane, column, row] = word


@kernel
def unpack(packed: Words, sites: Bytes, bits: int) -> None:
    """Fill `sites` from `packed`. Writing in address order lets each word overrun harmlessly."""
    planes, height, width = sites.shape
    flat = sites.reshape(-1)
    for plane in range(planes):
        for row in range(height):
            for column in range(packed.shape[1]):
                at = (plane * height + row) * width + column * bits
                word = packed[plane, column, row]
                if at + 64 <= flat.size:
                    _write_sites(flat, at, word)
                else:
                    for bit in range(min(bits, width - column * bits)):
                        flat[at + bit] = (word >> np.uint64(bit)) & ONE


@kernel
def collision(east: Word, north: Word, west: Word, south: Word) -> tuple[Word, ...]:
    """Turn every lone head-on pair by 90 degrees. Each bit is one site."""
    # A site holds such a pair exactly when its four bits alternate: 1010 or 0101.
    turn = (east ^ north) & (north ^ west) & (west ^ south)
    return east ^ turn, north ^ turn, west ^ turn, south ^ turn


@kernel
def collide(words: Words) -> None:
    """Apply the collision in place."""
    batch, _, columns, height = words.shape
    for state in words.reshape(batch, 4, columns * height):
        east, north, west, south = state[0], state[1], state[2], state[3]
        for i in range(len(east)):
            east[i], north[i], west[i], south[i] = collision(east[i], north[i], west[i], south[i])


# The kernels below work in a flat scratch buffer, small enough for the processor's cache. It holds
# two spare columns, the four planes, and then any wall planes. Within a plane each column of words
# starts `pitch` after the one before. A column holds one or more small grids of `rows` rows, one
# below another and `length` words in all. Between them lie *ghost rows*: copies of a grid's far
# edge, which make it wrap round.


@inlined
def _fill_ghost_rows(buffer: Words, north: int, south: int, rows: int, length: int) -> None:
    """Wrap each grid of one column, whose north and south planes start at `north` and `south`."""
    top = 0
    while top < length:  # `range` would divide, and signed indices would be checked for wrapping
        buffer[np.uint64(north + top + rows)] = buffer[np.uint64(north + top)]
        buffer[np.uint64(south + top - 1)] = buffer[np.uint64(south + top + rows - 1)]
        top += rows + 1


@inlined
def _stream_and_collide(
    buffer: Words, e: int, walls: int, rows: int, length: int, pitch: int, width: int, bits: int
) -> None:
    """Move every particle and then collide, in place and in one pass over the buffer.

    `e`, `n`, `w` and `s` are where the four planes start. `walls` is where the wall planes start,
    or 0 if there are none. A row has `width` sites, and a word holds `bits` of them.
    """
    columns = (width + bits - 1) // bits
    plane = columns * pitch
    n = e + plane
    w = n + plane
    s = w + plane
    # The two spare columns keep words that are overwritten before a later column needs them.
    old_east = e - 2 * pitch
    first_west = e - pitch
    last_bits = width - (columns - 1) * bits  # the last column may be partly used
    one = _broadcast(1)
    for row in range(0, length, LANES):
        _store(buffer, first_west + row, _load(buffer, w + row))
    for column in range(columns):
        first = column == 0
        last = column == columns - 1
        here = column * pitch
        # Particles enter this column from the east plane to its left and the west one to its right.
        left = n - pitch if first else old_east
        right = first_west if last else w + here + pitch
        used = last_bits if last else bits
        mask = _broadcast(_low_bits(used))
        top_bit = _broadcast(used - 1)
        left_top_bit = _broadcast((last_bits if first else bits) - 1)
        from_above = _load(buffer, s + here - 1)
        for row in range(0, length, LANES):
            at = here + row
            own_east = _load(buffer, e + at)
            own_west = _load(buffer, w + at)
            east = ((own_east << one) | (_load(buffer, left + row) >> left_top_bit)) & mask
            west = (own_west >> one) | ((_load(buffer, right + row) & one) << top_bit)
            north = _load(buffer, n + at + 1)
            south = from_above
            from_above = _load(buffer, s + at + LANES - 1)  # before its first row is overwritten
            if walls:  # what faced a wall stays where it was, turned round
                free = _load(buffer, walls + 4 * plane + at)
                own_north = _load(buffer, n + at)
                own_south = _load(buffer, s + at)
                west = (west & free) | (own_east & _load(buffer, walls + at))
                south = (south & free) | (own_north & _load(buffer, walls + plane + at))
                east = (east & free) | (own_west & _load(buffer, walls + 2 * plane + at))
                north = (north & free) | (own_south & _load(buffer, walls + 3 * plane + at))
            east, north, west, south = collision(east, north, west, south)
            _store(buffer, old_east + row, own_east)
            _store(buffer, e + at, east)
            _store(buffer, n + at, north)
            _store(buffer, w + at, west)
            _store(buffer, s + at, south)
        _fill_ghost_rows(buffer, n + here, s + here, rows, length)


@kernel
def _copy(source: Words, start: int, target: Words, to: int, count: int) -> None:
    """target[to : to + count] = source[start : start + count], without Numba's slow slicing."""
    in_vectors = count - count % LANES
    for i in range(0, in_vectors, LANES):
        _store(target, to + i, _load(source, start + i))
    for i in range(in_vectors, count):
        target[np.uint64(to + i)] = source[np.uint64(start + i)]


@kernel
def _fetch_rows(
    planes: Words, height: int, top: int, rows: int, buffer: Words, to: int, pitch: int
) -> None:
    """Copy `rows` rows of every column of `planes` into the buffer, from `top` down, wrapping."""
    done = 0
    while done < rows:
        start = (top + done) % height
        count = min(rows - done, height - start)
        for column in range(planes.size // height):
            _copy(planes, column * height + start, buffer, to + column * pitch + done, count)
        done += count


@kernel
def advance(
    words: Words,
    out: Words,
    walls: Words,
    width: int,
    bits: int,
    steps: int,
    band: int,
    stack: int,
    first_job: int,
    last_job: int,
) -> None:
    """Move and then collide, `steps` times, from `words` into `out`.

    A job is one band of `band` rows of one state. It is copied into the buffer with a margin of
    `steps` rows on each side, and run as if it wrapped round. That false wrapping spoils one row
    of the margin at each step, so it never reaches the band. A small state is one whole band, with
    no margin, and `stack` of them lie one below another so that columns are long.

    `walls` is empty, or five planes: a wall lies to the east, north, west, south; the site is free.
    """
    batch, _, columns, height = words.shape
    source = words.reshape(batch, -1)
    target = out.reshape(batch, -1)
    bands = (height + band - 1) // band
    margin = steps if bands > 1 else 0
    # A column's words, rounded up to whole vectors, and one vector more for the ghost rows.
    pitch = (stack * (band + 2 * margin + 1) + LANES - 2) // LANES * LANES + LANES
    plane = columns * pitch
    buffer = np.zeros(2 * pitch + (4 + len(walls)) * plane + 2 * LANES, np.uint64)
    origin = 2 * pitch + (-np.int64(buffer.ctypes.data) % 64) // 8  # the east plane, cache-aligned
    wall_planes = origin + 4 * plane if len(walls) else 0
    for job in range(first_job, last_job, stack):
        state = job // bands
        top = job % bands * band
        kept = min(band, height - top)  # the last band may be short
        states = min(stack, last_job - job)  # and so may the last stack
        rows = kept + 2 * margin
        length = states * (rows + 1) - 1
        for i in range(states):
            down = i * (rows + 1)
            _fetch_rows(source[state + i], height, top - margin, rows, buffer, origin + down, pitch)
            if wall_planes and (bands > 1 or job == first_job):  # whole states share their walls
                to = wall_planes + down
                _fetch_rows(walls.reshape(-1), height, top - margin, rows, buffer, to, pitch)
        for north in range(origin + plane, origin + 2 * plane, pitch):
            _fill_ghost_rows(buffer, north, north + 2 * plane, rows, length)
        for _ in range(steps):
            _stream_and_collide(buffer, origin, wall_planes, rows, length, pitch, width, bits)
        for i in range(states):
            result = target[state + i]
            start = origin + i * (rows + 1) + margin
            for column in range(4 * columns):
                _copy(buffer, start + column * pitch, result, column * height + top, kept)


@kernel
def count_blocks(words: Words, frames: Frames, frame: int, block: int, spacing: int) -> None:
    """Write the number of particles in each block, a square of side `block`, into frames[:, frame].

    Many blocks are summed at once inside a word. A count needs more bits than its block is wide,
    so each pass takes only the blocks that lie `spacing` bits apart.
    """
    batch, _, columns, height = words.shape
    per_word = 64 // spacing  # blocks that are summed at once
    passes = spacing // block
    starts = np.uint64(0)  # a bit at the start of each of those blocks
    for i in range(per_word):
        starts |= ONE << np.uint64(i * spacing)
    mask = _broadcast(starts)
    one_count = _low_bits(spacing)  # a mask for the lowest count in a word
    plane = columns * height
    padded = np.zeros(4 * plane + LANES, np.uint64)  # so that the last load stays in bounds
    row_sums = np.empty(height + LANES, np.uint64)
    for state in range(batch):
        _copy(words.reshape(-1), state * 4 * plane, padded, 0, 4 * plane)
        picture = frames[state, frame]
        for column in range(columns):
            for phase in range(passes):
                for row in range(0, height, LANES):
                    sums = _broadcast(0)
                    for bit in range(phase * block, (phase + 1) * block):
                        for channel in range(4):
                            sites = _load(padded, channel * plane + column * height + row)
                            sums = sums + ((sites >> _broadcast(bit)) & mask)
                    _store(row_sums, row, sums)
                # Add up each block's rows, and take the counts out of the word one by one.
                first = column * per_word * passes + phase
                count = min(per_word, (picture.shape[1] - first + passes - 1) // passes)
                for y in range(height // block):
                    total = np.uint64(0)
                    for row in range(y * block, (y + 1) * block):
                        total += row_sums[np.uint64(row)]
                    for i in range(count):
                        value = (total >> np.uint64(i * spacing)) & one_count
                        picture[y, np.uint64(first + i * passes)] = value
