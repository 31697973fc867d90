"""What a model's latents and memory hold, and how its dreams treat walls and the paddle.

Explained in the chapters "The diagnostics" and "The smaller results".
"""

from functools import cached_property

import numpy as np
import torch
from scipy.ndimage import binary_dilation
from sklearn.metrics import average_precision_score

from wmbook.measures.probes import Kind, r_squared
from wmlib import statistics
from wmlib.arrays import Booleans, Floats, Integers
from wmlib.ball.measures.causal import Horizon
from wmlib.ball.measures.instruments import probe
from wmlib.ball.measures.prompts import WARM_UP, Prompt
from wmlib.ball.models.model import Model
from wmlib.ball.models.rnn.dynamics import MDNRNN
from wmlib.ball.world import box
from wmlib.ball.world.episodes import WARM_UP_START, Episodes, split
from wmlib.ball.world.pixels import apparent_mass
from wmlib.errors import InputError, unknown
from wmlib.statistics import Estimate, bootstrap

PROBE_STEPS = 24
TOLERANCE = 2  # steps by which a dreamed bounce may miss
LEAST_TURN = 0.002  # a smaller step on either side is a wobble, not a bounce


def _quantity(name: str, episodes: Episodes) -> Floats:
    """What a probe is asked for, at every frame, (E, T + 1)."""
    columns = {"x": box.X, "y": box.Y, "vx": box.VX, "vy": box.VY, "paddle": box.PADDLE}
    constants = {"speed": episodes.speed, "log mass": np.log(episodes.mass)}
    if name in constants:
        return np.broadcast_to(constants[name][:, None], episodes.states.shape[:2])
    if name not in columns:
        raise unknown("quantity", name, [*columns, *constants])
    return episodes.states[..., columns[name]]


def _encoded(model: Model, episodes: Episodes) -> Floats:
    groups = (episodes[start : start + 100] for start in range(0, len(episodes), 100))
    return np.concatenate([model.encode(group.frames()) for group in groups])


@torch.no_grad()
def watch(model: Model, z: Floats, actions: Integers) -> tuple[Floats, Floats]:
    """After each latent (B, T, D) and action (B, T): h (B, T, 256), and the contact logit."""
    if not isinstance(model.dynamics, MDNRNN):
        raise InputError("Only the rnn models have a recurrent state h and a contact head.")
    h, _ = model.dynamics.observe(torch.tensor(z), torch.tensor(actions))
    return h.numpy(), model.dynamics.contact(h).squeeze(-1).numpy()


class Readout:
    """Probes of one model, fitted on the probe split and scored on `episodes`.

    No episode is on both sides: frames of one episode share a mass, which a probe could memorise.
    """

    def __init__(self, model: Model, episodes: Episodes) -> None:
        self.model = model
        fitted_on = split("probe", world=model.recipe.world)
        self.sides = fitted_on, episodes.window(WARM_UP_START, PROBE_STEPS)
        self.z = [_encoded(model, side) for side in self.sides]

    @cached_property
    def h(self) -> list[Floats]:
        """The LSTM's state after each frame and its action."""
        pairs = zip(self.z, self.sides, strict=True)
        return [watch(self.model, z[:, :-1], side.actions)[0] for z, side in pairs]

    def score(self, quantity: str, source: str = "z", kind: Kind = "linear") -> Estimate:
        """R² of `quantity` from "z", or from "h" once it has seen 8 frames."""
        if source not in ("z", "h"):
            raise unknown("source", source, "zh")
        times = slice(None) if source == "z" else slice(WARM_UP - 1, PROBE_STEPS)
        fit, test = (
            (features[:, times], _quantity(quantity, side)[:, times])
            for features, side in zip(getattr(self, source), self.sides, strict=True)
        )
        return r_squared(kind, *fit, *test)


def paddle_gap(model: Model, episodes: Episodes, steps: int = 30) -> tuple[Estimate, float]:
    """How far apart an always-left and an always-right dream put the paddle, and the truth.

    The paddle is read by the probe.
    """
    prompt, read = Prompt(episodes, WARM_UP, steps), probe(model)
    actions = prompt.actions
    z, start = model.encode(prompt.frames), episodes.states[:, WARM_UP_START].copy()
    dreamed, true = [], []
    for held in (box.LEFT, box.RIGHT):
        actions[:, WARM_UP - 1 :] = held
        dreamed.append(read(model.imagine(z, actions)[:, -1])[:, 2])
        true.append(box.run(start, episodes.mass.copy(), actions)[0][:, -1, box.PADDLE])
    return statistics.bootstrap(np.mean, dreamed[1] - dreamed[0]), float(np.mean(true[1] - true[0]))


def contact_anticipation(
    model: Model, episodes: Episodes, steps: int = 64
) -> tuple[Estimate, float]:
    """The contact head's PR-AUC for the coming step, on true frames, and its chance level."""
    seen = episodes.window(WARM_UP_START, WARM_UP + steps)
    logits = watch(model, _encoded(model, seen)[:, :-1], seen.actions)[1][:, WARM_UP:]
    touched = seen.contacts[:, WARM_UP:]
    # Only the hits' ranks matter, so all the misses between two hits are one weighted point.
    levels = np.sort(logits[touched])
    points = 2 * np.searchsorted(levels, logits, "right") + touched
    counts = np.stack([np.bincount(row, minlength=2 * len(levels) + 2) for row in points])
    ranks, hits = np.divmod(np.arange(counts.shape[1]), 2)

    def average_precision(drawn: Integers) -> float:
        return average_precision_score(hits, ranks, sample_weight=counts[drawn].sum(axis=0))

    return bootstrap(average_precision, np.arange(len(seen))), float(touched.mean())


def turns(track: Floats) -> Booleans:
    """Where tracks (E, T, 2) reverse, (E, T, 4): at a greatest x or y, then at a least x or y."""
    both = np.concatenate([track, -track], axis=-1)
    around = np.lib.stride_tricks.sliding_window_view(both, 5, axis=1)
    rise, fall = around[..., 2] - around[..., 0], around[..., 2] - around[..., 4]
    peak = (around.argmax(axis=-1) == 2) & (np.minimum(rise, fall) > LEAST_TURN)
    return np.pad(peak, [(0, 0), (2, 2), (0, 0)])


def wall_bounces(dreams: Horizon) -> tuple[Estimate, Estimate]:
    """The share of true wall bounces that the dream makes within 2 steps, and chance.

    Chance is the same score when each episode is given another episode's dream.
    """
    truth = dreams.prompt.true_track
    at_wall = np.concatenate([1 - truth, truth], axis=-1) < box.RADIUS + 0.025
    true = turns(truth) & at_wall
    near = binary_dilation(turns(dreams.track), np.ones((1, 2 * TOLERANCE + 1, 1)))
    shuffled = np.mean([np.roll(near, shift, axis=0) for shift in range(1, len(near))[:20]], axis=0)
    made, chance = (
        bootstrap(statistics.ratio, (true * x).sum(axis=(1, 2)), true.sum(axis=(1, 2)))
        for x in (near, shuffled)
    )
    return made, chance


def round_trip(model: Model, episodes: Episodes, coats: Floats) -> Floats:
    """The mass that each coat appears to be after V encodes and decodes it, (E, C)."""
    painted = (episodes.repainted(mass).frames(WARM_UP_START, WARM_UP_START + 1) for mass in coats)
    return np.hstack([apparent_mass(model.decode(model.encode(frames))) for frames in painted])
