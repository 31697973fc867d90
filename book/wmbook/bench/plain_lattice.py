"""The lattice study in plain NumPy: the benchmark's baseline, and the tests' second opinion.

It is written as a careful researcher would write it, with Boolean planes and `np.roll`, and shares
no kernel with the library.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from wmlib.arrays import Floats
from wmlib.lattice import Filming, Study
from wmlib.lattice.measures.inference import Film, PullBack
from wmlib.lattice.models.contexts import level_table
from wmlib.lattice.models.mosaic import Attribution
from wmlib.lattice.models.runner import Notes, Run
from wmlib.lattice.models.video import Pair, TwoFrameModel
from wmlib.lattice.models.world import Microstate, World, WorldFromPicture
from wmlib.lattice.world.arrays import Bits, Frames, count_type
from wmlib.lattice.world.expected import Form

if TYPE_CHECKING:
    from torch import Tensor

MOVES = ((1, -1), (-1, -2), (-1, -1), (1, -2))  # (shift, axis) for east, north, west, south


def evolve(state: Bits, steps: int, walls: Bits | None = None) -> Bits:
    planes = [state[..., channel, :, :] for channel in range(4)]
    if walls is not None:
        free = ~walls
        behind = [np.roll(walls, *move) for move in MOVES]  # the sites with a wall at their back
    for _ in range(steps):
        east, north, west, south = planes
        turn = (east & west & ~(north | south)) | (north & south & ~(east | west))
        turned = [plane ^ turn for plane in planes]
        planes = [np.roll(plane, *move) for plane, move in zip(turned, MOVES, strict=True)]
        if walls is not None:
            planes = [(planes[d] & free) | (turned[d - 2] & behind[d]) for d in range(4)]
    return np.stack(planes, axis=-3)


def render(state: Bits, block: int = 4) -> Frames:
    # Strided sums are several times faster than summing a reshaped array.
    sites = state.sum(axis=-3, dtype=count_type(block))
    rows = sum(sites[..., offset::block, :] for offset in range(block))
    return np.asarray(sum(np.asarray(rows)[..., offset::block] for offset in range(block)))


def film(states: Bits, frames: int = 30, walls: Bits | None = None, block: int = 4) -> Frames:
    """(B, 4, H, W) -> (B, frames, h, w), a few states at a time so that they stay in the cache."""
    videos = []
    for chunk in np.array_split(states, -(-len(states) // 8)):
        video = [render(chunk, block)]
        for _ in range(frames - 1):
            chunk = evolve(chunk, 2, walls)
            video.append(render(chunk, block))
        videos.append(np.stack(video, axis=1))
    return np.concatenate(videos)


class PlainWorld(World):
    def micro_step(self, state: Microstate) -> Bits:
        return evolve(state.bits, 1, state.walls)

    def picture(self, state: Microstate) -> Frames:
        return render(state.bits, state.block)


class PlainGuess(PlainWorld, WorldFromPicture):
    """It borrows the library's draw, so that the two can be compared bit for bit."""


class PlainRule(PlainWorld):
    def __init__(self, states: Bits, micro_steps: int) -> None:
        self.table = np.zeros(2**16, np.uint8)
        for state in states:
            codes = self._codes(state)
            for _ in range(micro_steps):
                state = evolve(state, 1)
                entries = self._entries(codes)
                codes = self._codes(state)
                self.table[entries] = codes

    @staticmethod
    def _codes(bits: Bits) -> Frames:
        east, north, west, south = np.moveaxis(bits.view(np.uint8), -3, 0)
        return east + 2 * north + 4 * west + 8 * south

    @staticmethod
    def _entries(codes: Frames) -> Frames:
        wide = codes.astype(np.uint16)
        east, north, west, south = (np.roll(wide, -shift, axis) for shift, axis in MOVES)
        return east | north << 4 | west << 8 | south << 12

    def micro_step(self, state: Microstate) -> Bits:
        codes = self.table[self._entries(self._codes(state.bits))]
        return np.stack([codes & (1 << channel) > 0 for channel in range(4)], axis=1)


class PlainRecall(TwoFrameModel):
    cost_unit = "distance operations"

    def __init__(self, videos: Frames, block: int = 4) -> None:
        super().__init__(videos, block)
        pairs = np.stack([videos[:, :-2], videos[:, 1:-1]], axis=2)
        size = pairs[0, 0].size
        exact = size * int(videos.max()) ** 2 < 2**24  # float32 holds every dot product
        self.pairs = pairs.reshape(-1, size).astype(np.float32 if exact else np.float64)
        self.norms = (self.pairs**2).sum(axis=1, dtype=np.float64)

    def step(self, state: Pair, rng: np.random.Generator) -> tuple[Pair, Notes]:
        queries = np.stack(state, axis=1).reshape(len(state[0]), -1).astype(self.pairs.dtype)
        nearest = (self.norms - 2 * (queries @ self.pairs.T)).argmin(axis=1)
        video, first = np.divmod(nearest, self.videos.shape[1] - 2)
        notes = {"video": video, "frame": first + 2, "cost": np.full(len(video), self.pairs.size)}
        return (state[1], self.videos[video, first + 2]), notes


class PlainMosaic(TwoFrameModel):
    cost_unit = "context look-ups"

    def __init__(self, videos: Frames, block: int = 4) -> None:
        super().__init__(videos, block)
        self.outcomes = videos[:, 2:].ravel()
        self.keys = []
        self.examples = []
        for keys in self._contexts(videos[:, :-2], videos[:, 1:-1]):
            pairs = np.sort(keys << 32 | np.arange(len(keys)))  # much faster than a stable argsort
            self.keys.append(pairs >> 32)
            self.examples.append(pairs & 0xFFFFFFFF)

    def _contexts(self, before: Frames, now: Frames) -> list[Frames]:
        levels = level_table(self.block)
        centre = levels[now]
        counts = now.astype(np.int16)
        patch = np.zeros(now.shape, np.int32)
        around = -counts  # the loop below adds the centre too
        for shift in [(down, right) for down in (1, 0, -1) for right in (1, 0, -1)]:
            patch = patch * 8 + np.roll(centre, shift, (-2, -1))
            around += np.roll(counts, shift, (-2, -1))
        contexts = (patch * 8 + levels[before], patch, centre * 8 + levels[around // 8], centre)
        return [context.ravel().astype(np.int64) for context in contexts]

    def step(self, state: Pair, rng: np.random.Generator) -> tuple[Pair, Notes]:
        shape = state[1].shape
        uniforms = rng.random(state[1].size)
        context, key, example, peers = np.full((4, state[1].size), -1)
        for kind, wanted in enumerate(self._contexts(*state)):
            waiting = np.flatnonzero(context < 0)
            first = np.searchsorted(self.keys[kind], wanted[waiting])
            count = np.searchsorted(self.keys[kind], wanted[waiting], "right") - first
            found, first, count = waiting[count > 0], first[count > 0], count[count > 0]
            context[found] = kind
            key[found] = wanted[found]
            peers[found] = count
            example[found] = self.examples[kind][first + (uniforms[found] * count).astype(int)]
        drawn = {"context": context, "key": key, "example": example, "peers": peers}
        notes = {name: values.reshape(shape) for name, values in drawn.items()}
        notes["cost"] = (notes["context"] + 1).sum(axis=(1, 2))
        return (state[1], self.outcomes[notes["example"]]), notes

    def attribute(self, run: Run) -> Attribution:
        example = run.notes["example"]
        context = run.notes["context"]
        crowd = np.zeros(example.shape, np.int64)
        for kind in np.unique(context):
            pairs = np.sort(self.keys[kind] << 16 | self.outcomes[self.examples[kind]])
            wanted = (run.notes["key"] << 16 | self.outcomes[example])[context == kind]
            first = np.searchsorted(pairs, wanted)
            crowd[context == kind] = np.searchsorted(pairs, wanted, "right") - first
        place = np.unravel_index(example.ravel(), self.videos[:, 2:].shape)
        video, frame, row, column = (values.reshape(example.shape) for values in place)
        return Attribution(video, frame + 2, row, column, context, run.notes["peers"], crowd)


def study(settings: Filming) -> Study:
    """A study whose training films and seven models are the plain ones.

    The scenes and the measures are still the library's, which can only favour this baseline.
    """
    plain = Study(settings)
    block = settings.block
    states = plain.training.states
    videos = film(states, settings.frames, block=block)
    plain._models = {
        "W": PlainWorld(),
        "W′": PlainGuess(),
        "V1": PlainRecall(videos, block),
        "V2": PlainMosaic(videos, block),
        "V3": PlainRule(states, 2 * (settings.frames - 1)),
        "V1b": PlainRecall(videos[:, ::-1], block),
        "V2b": PlainMosaic(videos[:, ::-1], block),
    }
    return plain


def by_autograd(last: int, seen: int) -> Film:
    """The film that the true law expects, with torch's gradient."""
    import torch

    def expect(densities: Floats) -> tuple[Floats, PullBack]:
        start = torch.tensor(densities, dtype=torch.float32, requires_grad=True)
        e, n, w, s = start.repeat_interleave(4, 1).repeat_interleave(4, 2).expand(4, -1, -1)
        frames = []
        for step in range(2 * last + 1):
            if step % 2 == 0 and step // 2 > last - seen:
                frames.append(16 * torch.nn.functional.avg_pool2d((e + n + w + s)[None], 4)[0])
            turned = e * w * (1 - n - s) - n * s * (1 - e - w)
            e = (e - turned).roll(1, 1)
            n = (n + turned).roll(-1, 0)
            w = (w - turned).roll(-1, 1)
            s = (s + turned).roll(1, 0)
        counts = torch.stack(frames)

        def pull_back(slopes: Floats) -> Floats:
            return torch.autograd.grad(counts, start, torch.tensor(slopes).float())[0].numpy()

        return counts.detach().numpy(), pull_back

    return expect


class AutogradFilm:
    """What `ExpectedFilm` does with a table of chances, in torch."""

    def __init__(self, last: int, seen: int, shape: tuple[int, ...], form: Form) -> None:
        self.last = last
        self.seen = seen
        self.form = form

    def _frames(self, start: Tensor, table: Tensor) -> Tensor:
        import torch

        block, micro_steps, moves = self.form
        planes = list(start.expand(4, -1, -1))
        totals = [sum(planes[1:], planes[0])]
        for step in range(1, self.last * micro_steps + 1):
            e, n, w, s = (torch.stack([1 - plane, plane]) for plane in planes)
            states = (s[:, None] * w).flatten(0, 1)[:, None] * (n[:, None] * e).flatten(0, 1)
            after = (table.T @ states.reshape(16, -1)).reshape(4, *start.shape[1:])
            planes = [plane.roll(move, (0, 1)) for plane, move in zip(after, moves, strict=True)]
            if step % micro_steps == 0:
                totals.append(sum(planes[1:], planes[0]))
        return block**2 * torch.nn.functional.avg_pool2d(torch.stack(totals[-self.seen :]), block)

    def forward(self, start: Floats, table: Floats) -> Floats:
        """The expected counts. Most passes need no gradient, so this builds no graph."""
        import torch

        self.inputs = [torch.tensor(x, dtype=torch.float32) for x in (start, table)]
        return self._frames(*self.inputs).numpy()

    def backward(self, slopes: Floats) -> tuple[Floats, Floats]:
        """A loss's gradients with respect to the start and the table of the latest `forward`."""
        import torch

        start = self.inputs[0].expand(4, -1, -1).clone().requires_grad_()
        table = self.inputs[1].requires_grad_()
        loss = (self._frames(start, table) * torch.tensor(slopes)).sum()
        by_start, by_table = torch.autograd.grad(loss, [start, table], materialize_grads=True)
        return by_start.detach().numpy(), by_table.detach().numpy()
