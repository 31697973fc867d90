"""The bit-packed gas in Numba: up to 64 sites a word, and eight rows an instruction.

A packed batch is uint64 (B, planes, columns, H). Bit i of word column c is site c * bits + i.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from wmlib.compiled import inlined, kernel

Words = NDArray[np.uint64]
Bytes = NDArray[np.uint8]

LANES = 8
ONE = np.uint64(1)
FULL = ~np.uint64(0)

# Columns are too short for the compiler's own vectoriser, so the vector type is spelt out.
# LLVM lowers it to whatever the processor has: AVX-512, AVX2, NEON or plain words.
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANES)
_SITES = ir.VectorType(ir.IntType(8), 64)
_FLAGS = ir.VectorType(ir.IntType(1), 64)


class _Lanes(types.Type):  # type: ignore[misc]
    """Eight words that are operated on at once."""


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(operation: Any, instruction: str) -> None:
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


def _pointer(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    """The address of element args[1] of the contiguous array args[0], taken as flat."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


@intrinsic
def _splat(typing: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.uint64), build


@intrinsic
def _load(typing: Any, words: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, _VECTOR), align=8)

    return _lanes(words, types.intp), build


@intrinsic
def _store(typing: Any, words: Any, at: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, _VECTOR), align=8)

    return types.void(words, types.intp, value), build


@intrinsic
def _read_sites(typing: Any, sites: Any, at: Any) -> Any:
    """Sixty-four Booleans as one word."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        run = builder.load(_pointer(context, builder, signature, args, _SITES), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", run, _SITES(None)), _WORD)

    return types.uint64(sites, types.intp), build


@intrinsic
def _write_sites(typing: Any, sites: Any, at: Any, word: Any) -> Any:
    """One word as sixty-four Booleans."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        run = builder.zext(builder.bitcast(args[2], _FLAGS), _SITES)
        builder.store(run, _pointer(context, builder, signature, args, _SITES), align=1)

    return types.void(sites, types.intp, types.uint64), build


@kernel
def _low_bits(count: int) -> np.uint64:
    return FULL >> np.uint64(64 - count)


@kernel
def pack(sites: Bytes, packed: Words, bits: int) -> None:
    """Fill `packed`, (planes, columns, H), from `sites`, (planes, H, W)."""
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
def collision(east: Any, north: Any, west: Any, south: Any) -> tuple[Any, Any, Any, Any]:
    """Turn every lone head-on pair by 90 degrees. Each bit is one site."""
    # A site holds such a pair exactly when its four bits alternate: 1010 or 0101.
    turn = (east ^ north) & (north ^ west) & (west ^ south)
    return east ^ turn, north ^ turn, west ^ turn, south ^ turn


@kernel
def collide(words: Words) -> None:
    """Apply the collision in place."""
    for state in words.reshape(len(words), 4, -1):
        east, north, west, south = state[0], state[1], state[2], state[3]
        for i in range(len(east)):
            east[i], north[i], west[i], south[i] = collision(east[i], north[i], west[i], south[i])


@inlined
def _close_tori(sheet: Words, north: int, south: int, rows: int, tall: int) -> None:
    """Fill the ghost rows that lie round each torus of a column."""
    top = 0
    while top < tall:  # `range` would divide, and signed indices would be checked for wrapping
        sheet[np.uint64(north + top + rows)] = sheet[np.uint64(north + top)]
        sheet[np.uint64(south + top - 1)] = sheet[np.uint64(south + top + rows - 1)]
        top += rows + 1


@inlined
def _stream_and_collide(
    sheet: Words, e: int, walls: int, rows: int, tall: int, pitch: int, width: int, bits: int
) -> None:
    """One pass, in place, over the planes at `e`. The wall planes start at `walls`, if not 0.

    A column is `tall` words: one or more tori of `rows` rows, with a ghost row between them.
    """
    columns = (width + bits - 1) // bits
    plane = columns * pitch
    n, w, s = e + plane, e + 2 * plane, e + 3 * plane
    # Two spare columns keep the old words that a later column needs.
    old_east, first_west = e - 2 * pitch, e - pitch
    last_bits = width - (columns - 1) * bits
    one = _splat(1)
    for row in range(0, tall, LANES):
        _store(sheet, first_west + row, _load(sheet, w + row))
    for column in range(columns):
        first, last = column == 0, column == columns - 1
        here = column * pitch
        left = n - pitch if first else old_east
        right = first_west if last else w + here + pitch
        used = last_bits if last else bits
        mask, top = _splat(_low_bits(used)), _splat(used - 1)
        left_top = _splat((last_bits if first else bits) - 1)
        coming = _load(sheet, s + here - 1)
        for row in range(0, tall, LANES):
            at = here + row
            own_east, own_west = _load(sheet, e + at), _load(sheet, w + at)
            east = ((own_east << one) | (_load(sheet, left + row) >> left_top)) & mask
            west = (own_west >> one) | ((_load(sheet, right + row) & one) << top)
            north, south = _load(sheet, n + at + 1), coming
            coming = _load(sheet, s + at + LANES - 1)  # before this pass overwrites its first row
            if walls:  # what faced a wall stays where it was, turned round
                free = _load(sheet, walls + 4 * plane + at)
                own_north, own_south = _load(sheet, n + at), _load(sheet, s + at)
                west = (west & free) | (own_east & _load(sheet, walls + at))
                south = (south & free) | (own_north & _load(sheet, walls + plane + at))
                east = (east & free) | (own_west & _load(sheet, walls + 2 * plane + at))
                north = (north & free) | (own_south & _load(sheet, walls + 3 * plane + at))
            east, north, west, south = collision(east, north, west, south)
            _store(sheet, old_east + row, own_east)
            _store(sheet, e + at, east)
            _store(sheet, n + at, north)
            _store(sheet, w + at, west)
            _store(sheet, s + at, south)
        _close_tori(sheet, n + here, s + here, rows, tall)


@kernel
def _copy(source: Words, start: int, target: Words, to: int, count: int) -> None:
    whole = count - count % LANES
    for i in range(0, whole, LANES):
        _store(target, to + i, _load(source, start + i))
    for i in range(whole, count):
        target[np.uint64(to + i)] = source[np.uint64(start + i)]


@kernel
def _fetch_rows(
    planes: Words, height: int, top: int, rows: int, sheet: Words, to: int, pitch: int
) -> None:
    """Copy `rows` rows from `top` down, round the torus, from every column of `planes`."""
    done = 0
    while done < rows:
        start = (top + done) % height
        count = min(rows - done, height - start)
        for column in range(planes.size // height):
            _copy(planes, column * height + start, sheet, to + column * pitch + done, count)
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
    """Stream then collide, `steps` times. A job is one band of `band` rows of one state.

    A band is taken with a margin of `steps` rows and run as a small torus that fits the cache.
    The false wrap-around spoils one row of the margin a step, and never reaches the band. Small
    states are whole bands, and `stack` of them lie one below another, so that columns are long.
    `walls` is empty, or five planes: a wall lies to the east, north, west, south; site is free.
    """
    batch, _, columns, height = words.shape
    source, target = words.reshape(batch, -1), out.reshape(batch, -1)
    bands = (height + band - 1) // band
    margin = steps if bands > 1 else 0
    pitch = (stack * (band + 2 * margin + 1) + LANES - 2) // LANES * LANES + LANES
    plane = columns * pitch
    sheet = np.zeros(2 * pitch + (4 + len(walls)) * plane + 2 * LANES, np.uint64)
    origin = 2 * pitch + (-np.int64(sheet.ctypes.data) % 64) // 8  # on a cache line
    wall_planes = origin + 4 * plane if len(walls) else 0
    for job in range(first_job, last_job, stack):
        state, top = job // bands, job % bands * band
        kept, states = min(band, height - top), min(stack, last_job - job)
        rows = kept + 2 * margin
        tall = states * (rows + 1) - 1
        for i in range(states):
            down = i * (rows + 1)
            _fetch_rows(source[state + i], height, top - margin, rows, sheet, origin + down, pitch)
            if wall_planes and (bands > 1 or job == first_job):
                to = wall_planes + down
                _fetch_rows(walls.reshape(-1), height, top - margin, rows, sheet, to, pitch)
        for north in range(origin + plane, origin + 2 * plane, pitch):
            _close_tori(sheet, north, north + 2 * plane, rows, tall)
        for _ in range(steps):
            _stream_and_collide(sheet, origin, wall_planes, rows, tall, pitch, width, bits)
        for i in range(states):
            result, start = target[state + i], origin + i * (rows + 1) + margin
            for column in range(4 * columns):
                _copy(sheet, start + column * pitch, result, column * height + top, kept)


@kernel
def count_blocks(words: Words, frames: NDArray[Any], frame: int, block: int, spacing: int) -> None:
    """Write each block's particle count into frames[:, frame].

    Many blocks are summed at once inside a word. A count needs more bits than its block is wide,
    so each pass takes only the blocks that lie `spacing` bits apart.
    """
    batch, _, columns, height = words.shape
    per_word, passes = 64 // spacing, spacing // block
    comb = np.uint64(0)
    for i in range(per_word):
        comb |= ONE << np.uint64(i * spacing)
    teeth, field = _splat(comb), _low_bits(spacing)
    plane = columns * height
    padded = np.zeros(4 * plane + LANES, np.uint64)  # so that the last load stays in bounds
    row_sums = np.empty(height + LANES, np.uint64)
    for state in range(batch):
        _copy(words.reshape(-1), state * 4 * plane, padded, 0, 4 * plane)
        picture = frames[state, frame]
        for column in range(columns):
            for phase in range(passes):
                for row in range(0, height, LANES):
                    at = column * height + row
                    east, north = _load(padded, at), _load(padded, at + plane)
                    west, south = _load(padded, at + 2 * plane), _load(padded, at + 3 * plane)
                    sums = _splat(0)
                    for bit in range(phase * block, (phase + 1) * block):
                        down = _splat(bit)
                        sums = sums + ((east >> down) & teeth) + ((north >> down) & teeth)
                        sums = sums + ((west >> down) & teeth) + ((south >> down) & teeth)
                    _store(row_sums, row, sums)
                first = column * per_word * passes + phase
                count = min(per_word, (picture.shape[1] - first + passes - 1) // passes)
                for y in range(height // block):
                    total = np.uint64(0)
                    for row in range(y * block, (y + 1) * block):
                        total += row_sums[np.uint64(row)]
                    for i in range(count):
                        value = (total >> np.uint64(i * spacing)) & field
                        picture[y, np.uint64(first + i * passes)] = value
