"""The mosaic's four contexts, and an index from a context to the examples that share it."""

import numpy as np
from numpy.typing import NDArray

from wmlib.arrays import Array, Floats, Integers
from wmlib.compiled import kernel
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.kernels import Bytes

Keys = NDArray[np.uint32]

THRESHOLDS = np.array([1, 3, 6, 10, 16, 25, 36])  # for blocks of 4 x 4 sites
DIRECTORY_BITS = 18
FEW_KEYS = 256


def level_table(block: int) -> Bytes:
    """Each count's level: how many thresholds it reaches. Thresholds scale with a block's area."""
    thresholds = np.unique(-(-THRESHOLDS * block * block // 16))
    counts = np.arange(4 * block * block + 1)
    return np.searchsorted(thresholds, counts, side="right").astype(np.uint8)


@kernel
def _round_each_block(frames: Frames, values: Keys, base: int) -> Keys:
    """The 3 x 3 blocks' `values` as the digits of one number. In base 1, that is their sum."""
    _, rows, columns = frames.shape
    pitch, out = columns + 2, np.empty(frames.shape, np.uint32)
    framed = np.empty((rows + 2) * pitch, np.uint32)  # one frame, wrapped by a block all round
    patches = np.empty(rows * pitch - 2, np.uint32)
    for b in range(len(frames)):
        for y in range(rows + 2):
            source, line = frames[b, (y - 1) % rows], framed[y * pitch : (y + 1) * pitch]
            for x in range(columns):
                line[x + 1] = values[source[x]]
            line[0], line[-1] = line[-2], line[1]
        patches[:] = 0
        for place in range(9):
            shifted = framed[place // 3 * pitch + place % 3 :]
            for i in range(len(patches)):
                patches[i] = patches[i] * np.uint32(base) + shifted[i]
        for y in range(rows):
            patch, key = patches[y * pitch :], out[b, y]
            for x in range(columns):
                key[x] = patch[x]
    return out


@kernel
def _then(keys: Keys, levels: Bytes, counts: Array) -> Keys:
    """`keys`, in place, with the levels of `counts` as one more digit."""
    flat, more = keys.reshape(-1), counts.ravel()
    for i in range(len(flat)):
        flat[i] = flat[i] * 8 + levels[more[i]]
    return keys


# The four contexts. From the last two frames (B, h, w), each gives one number for each block.


def patch_and_past(before: Frames, now: Frames, levels: Bytes) -> Keys:
    return _then(patch(before, now, levels), levels, before)


def patch(before: Frames, now: Frames, levels: Bytes) -> Keys:
    return _round_each_block(now, levels.astype(np.uint32), 8)


def centre_and_surround(before: Frames, now: Frames, levels: Bytes) -> Keys:
    sums = _round_each_block(now, np.arange(len(levels), dtype=np.uint32), 1)
    mean = (sums - now) // 8  # flooring it crosses no whole threshold
    return _then(centre(before, now, levels), levels, mean)


def centre(before: Frames, now: Frames, levels: Bytes) -> Keys:
    return _then(np.zeros(now.shape, np.uint32), levels, now)


CONTEXTS = (patch_and_past, patch, centre_and_surround, centre)  # the most specific first


@kernel
def _numbered(keys: Keys) -> NDArray[np.uint64]:
    pairs = np.empty(len(keys), np.uint64)
    for i in range(len(keys)):
        pairs[i] = np.uint64(keys[i]) << np.uint64(32) | np.uint64(i)
    return pairs


@kernel
def _groups(pairs: NDArray[np.uint64], examples: Keys) -> tuple[Keys, Keys]:
    """Split sorted pairs into their distinct keys, where each key starts, and the examples."""
    keys, starts = np.empty(len(pairs) + 1, np.uint32), np.empty(len(pairs) + 1, np.uint32)
    count, last = 0, np.int64(-1)
    for i in range(len(pairs)):
        key = np.int64(pairs[i] >> np.uint64(32))
        examples[i], keys[count], starts[count] = pairs[i], key, i
        count += key != last
        last = key
    starts[count] = len(pairs)
    return keys[:count].copy(), starts[: count + 1].copy()


@kernel
def _counted_groups(keys: Keys, examples: Keys) -> tuple[Keys, Keys]:
    """The same by a counting sort, which is several times faster when the keys are few."""
    counts = np.bincount(keys)
    ends = np.cumsum(counts)
    free = ends - counts
    for i in range(len(keys)):
        examples[free[keys[i]]] = i
        free[keys[i]] += 1
    seen = np.flatnonzero(counts)
    return seen.astype(np.uint32), np.append(0, ends[seen]).astype(np.uint32)


@kernel
def _find(keys: Keys, directory: Integers, shift: int, wanted: Keys) -> Integers:
    groups = np.empty(len(wanted), np.int64)
    for i in range(len(wanted)):
        bucket = np.minimum(np.int64(wanted[i]) >> shift, len(directory) - 2)
        low, size = directory[bucket], directory[bucket + 1] - directory[bucket]
        while size > 1:  # a binary search with no branch to mispredict
            half = size >> 1
            low += half * (keys[np.uint64(low + half)] <= wanted[i])
            size -= half
        groups[i] = low if size and keys[low] == wanted[i] else -1
    return groups


@kernel
def _crowds(examples: Keys, starts: Keys, outcomes: Array, groups: Integers, drawn: Array) -> Keys:
    # Chain the questions about each group, so that its examples are tallied once.
    head, following = np.full(len(starts), -1, np.int32), np.empty(len(groups), np.int32)
    for i in range(len(groups)):
        following[i], head[groups[i]] = head[groups[i]], i
    crowds, tally = np.empty(len(groups), np.uint32), np.zeros(outcomes.max() + 1, np.uint32)
    for group in np.flatnonzero(head >= 0):
        tally[:] = 0
        for example in examples[starts[group] : starts[group + 1]]:
            tally[outcomes[example]] += 1
        i = head[group]
        while i >= 0:
            crowds[i], i = tally[drawn[i]], following[i]
    return crowds


class ContextIndex:
    """The training examples grouped by one kind of context, in training order within a group."""

    def __init__(self, keys: Keys) -> None:
        """Takes `keys`, one for each example, and may reuse its memory."""
        if keys.max() < FEW_KEYS:
            self.examples = np.empty_like(keys)
            self.keys, self.starts = _counted_groups(keys, self.examples)
        else:
            pairs = _numbered(keys)
            pairs.sort()
            self.examples = keys
            self.keys, self.starts = _groups(pairs, self.examples)
        self._shift = max(0, int(self.keys[-1]).bit_length() - DIRECTORY_BITS)
        sizes = np.bincount(self.keys >> self._shift)
        self._directory = np.concatenate([[0], np.cumsum(sizes)])

    def find(self, keys: Keys) -> Integers:
        """The group of each key, or -1 if training never showed it."""
        return _find(self.keys, self._directory, self._shift, keys)

    def draw(self, groups: Integers, uniforms: Floats) -> Keys:
        """One example from each group, chosen by a number in [0, 1)."""
        return self.examples[self.starts[groups] + (uniforms * self.sizes(groups)).astype(np.intp)]

    def sizes(self, groups: Integers) -> Keys:
        return self.starts[groups + 1] - self.starts[groups]

    def crowds(self, groups: Integers, drawn: Array, outcomes: Array) -> Keys:
        """How many examples in each group have the drawn count, of all examples' `outcomes`."""
        return _crowds(self.examples, self.starts, outcomes, groups, drawn)
