"""How the mosaic (`mosaic.py`) describes a pixel's surroundings, and finds training pixels alike.

A pixel of the gas's video is a square *block* of grid sites, and its value is its *count* of
particles. An *example* is one block of one training frame. Counts are first rounded to eight
*levels*. A block's *context* is the levels of some blocks near it, written as the base-8 digits of
one integer, its *key*. There are four *kinds* of context, which look at fewer and fewer blocks.

The examples that share a key are a *group*. In shapes, B counts frames of h x w blocks.
"""

import numpy as np
from numpy.typing import NDArray

from wmlib.arrays import Array, Floats, Integers
from wmlib.compiled import kernel
from wmlib.lattice.world.arrays import Frames, capacity_of
from wmlib.lattice.world.kernels import Bytes

Keys = NDArray[np.uint32]

LEVELS = 8
THRESHOLDS = np.array([1, 3, 6, 10, 16, 25, 36])  # where levels 1 to 7 begin, for 4 x 4 sites
DIRECTORY_BITS = 18  # a key's leading bits, which narrow the search for it
FEW_KEYS = 256  # below this, a counting sort is faster


def level_table(block: int) -> Bytes:
    """The level of each possible count, for blocks whose side is `block` sites.

    A count's level is how many thresholds it reaches. They scale with the block's area.
    """
    thresholds = np.unique(np.ceil(THRESHOLDS * block**2 / 4**2))
    counts = np.arange(capacity_of(block) + 1)
    return np.searchsorted(thresholds, counts, side="right").astype(np.uint8)


@kernel
def _patch_digits(frames: Frames, values: Keys, base: int) -> Keys:
    """For each block, `values[count]` of the 3 x 3 blocks around it, as the digits of one number.

    `frames` and the result are (B, h, w). In base 1, that number is the sum of the nine values.
    """
    _, rows, columns = frames.shape
    out = np.empty(frames.shape, np.uint32)
    padded = np.empty((rows + 2, columns + 2), np.uint32)  # one frame, with periodic padding
    for b, frame in enumerate(frames):
        for y, line in enumerate(padded):
            source = frame[(y - 1) % rows]
            for x in range(columns):
                line[x + 1] = values[source[x]]
            line[0] = line[-2]
            line[-1] = line[1]
        for y in range(rows):
            for x in range(columns):
                key = np.uint32(0)
                for place in range(9):
                    key = np.uint32(key * base + padded[y + place // 3, x + place % 3])
                out[b, y, x] = key
    return out


@kernel
def _append_level(keys: Keys, levels: Bytes, counts: Array) -> Keys:
    """`keys`, in place, with the levels of `counts` as one more digit."""
    flat = keys.reshape(-1)
    more = counts.ravel()
    for i in range(len(flat)):
        flat[i] = flat[i] * LEVELS + levels[more[i]]
    return keys


# The four kinds of context. Each takes the last two frames, (B, h, w), and the table of levels, and
# gives a key for each block. Only the first reads `before`, but all are called in the same way.


def patch_and_past(before: Frames, now: Frames, levels: Bytes) -> Keys:
    """The levels of the 3 x 3 patch, and the level of its centre one frame earlier."""
    return _append_level(patch(before, now, levels), levels, before)


def patch(before: Frames, now: Frames, levels: Bytes) -> Keys:
    """The levels of the 3 x 3 patch."""
    return _patch_digits(now, levels.astype(np.uint32), base=LEVELS)


def centre_and_surround(before: Frames, now: Frames, levels: Bytes) -> Keys:
    """The block's level, and the level of its eight neighbours' mean count."""
    sums = _patch_digits(now, np.arange(len(levels), dtype=np.uint32), base=1)
    mean = (sums - now) // 8  # flooring it crosses no whole threshold
    return _append_level(centre(before, now, levels), levels, mean)


def centre(before: Frames, now: Frames, levels: Bytes) -> Keys:
    """The block's own level."""
    return _append_level(np.zeros(now.shape, np.uint32), levels, now)


CONTEXTS = (patch_and_past, patch, centre_and_surround, centre)  # the most specific first


@kernel
def _keys_with_positions(keys: Keys) -> NDArray[np.uint64]:
    """Each key in a word's high half and its position in the low, so that a sort is stable."""
    pairs = np.empty(len(keys), np.uint64)
    for i in range(len(keys)):
        pairs[i] = np.uint64(keys[i]) << np.uint64(32) | np.uint64(i)
    return pairs


@kernel
def _groups_of_sorted(pairs: NDArray[np.uint64], examples: Keys) -> tuple[Keys, Keys]:
    """The distinct keys of sorted pairs, and where each starts. `examples` gets the positions."""
    keys = np.empty(len(pairs) + 1, np.uint32)
    starts = np.empty_like(keys)
    count = 0
    last = np.int64(-1)
    for i in range(len(pairs)):
        key = np.int64(pairs[i] >> np.uint64(32))
        examples[i] = pairs[i]  # the low half
        # Write a new group every time, and keep it only if the key is new. That needs no branch.
        keys[count] = key
        starts[count] = i
        count += key != last
        last = key
    starts[count] = len(pairs)
    return keys[:count].copy(), starts[: count + 1].copy()


@kernel
def _groups_by_counting(keys: Keys, examples: Keys) -> tuple[Keys, Keys]:
    """As `_groups_of_sorted`, from unsorted keys. A counting sort is faster when they are few."""
    counts = np.bincount(keys)
    ends = np.cumsum(counts)
    free = ends - counts  # for each key, the next place in `examples` to fill
    for i in range(len(keys)):
        examples[free[keys[i]]] = i
        free[keys[i]] += 1
    seen = np.flatnonzero(counts)
    return seen.astype(np.uint32), np.append(0, ends[seen]).astype(np.uint32)


@kernel
def _find(keys: Keys, directory: Integers, shift: int, wanted: Keys) -> Integers:
    """The position of each wanted key in the sorted `keys`, or -1 if it is absent.

    The keys for which `key >> shift` is b begin at `directory[b]`, so only those are searched.
    """
    groups = np.empty(len(wanted), np.int64)
    for i in range(len(wanted)):
        bucket = np.minimum(np.int64(wanted[i]) >> shift, len(directory) - 2)
        low = directory[bucket]
        size = directory[bucket + 1] - low
        while size > 1:  # a binary search with no branch to mispredict
            half = size >> 1
            low += half * (keys[np.uint64(low + half)] <= wanted[i])
            size -= half
        groups[i] = low if size and keys[low] == wanted[i] else -1
    return groups


@kernel
def _crowds(examples: Keys, starts: Keys, outcomes: Array, groups: Integers, drawn: Array) -> Keys:
    """For each i, how many examples of the group `groups[i]` have the count `drawn[i]`."""
    # Link the i that name the same group into a list, so that each group is tallied only once.
    head = np.full(len(starts), -1, np.int32)
    following = np.empty(len(groups), np.int32)
    for i, group in enumerate(groups):
        following[i] = head[group]
        head[group] = i
    crowds = np.empty(len(groups), np.uint32)
    tally = np.zeros(outcomes.max() + 1, np.uint32)
    for group in np.flatnonzero(head >= 0):
        tally[:] = 0
        for example in examples[starts[group] : starts[group + 1]]:
            tally[outcomes[example]] += 1
        i = head[group]
        while i >= 0:
            crowds[i] = tally[drawn[i]]
            i = following[i]
    return crowds


class ContextIndex:
    """The training examples, grouped by their key for one kind of context.

    Group g has the key `keys[g]`, and its members are `examples[starts[g] : starts[g + 1]]`, in
    training order.
    """

    def __init__(self, keys: Keys) -> None:
        """Takes `keys`, one for each example, and may reuse its memory."""
        if keys.max() < FEW_KEYS:
            self.examples = np.empty_like(keys)
            self.keys, self.starts = _groups_by_counting(keys, self.examples)
        else:
            pairs = _keys_with_positions(keys)
            pairs.sort()
            self.examples = keys
            self.keys, self.starts = _groups_of_sorted(pairs, self.examples)
        # The directory says where the keys with each value of the leading bits begin.
        self._shift = max(0, int(self.keys[-1]).bit_length() - DIRECTORY_BITS)
        sizes = np.bincount(self.keys >> self._shift)
        self._directory = np.append(0, np.cumsum(sizes))

    def find(self, keys: Keys) -> Integers:
        """The group of each key, or -1 if training never showed it."""
        return _find(self.keys, self._directory, self._shift, keys)

    def draw(self, groups: Integers, uniforms: Floats) -> Keys:
        """One example from each group, chosen by a number in [0, 1)."""
        return self.examples[self.starts[groups] + (uniforms * self.sizes(groups)).astype(np.intp)]

    def sizes(self, groups: Integers) -> Keys:
        """How many examples each of these groups has."""
        return self.starts[groups + 1] - self.starts[groups]

    def crowds(self, groups: Integers, drawn: Array, outcomes: Array) -> Keys:
        """How many examples in each group have the count that was `drawn` from it.

        `outcomes` holds the count of every example.
        """
        return _crowds(self.examples, self.starts, outcomes, groups, drawn)
