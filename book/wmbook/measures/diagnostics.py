"""General checks of a ball model: what its state holds, and how it treats walls and the paddle.

z is a frame's latent, and h is the hidden state of the recurrent network that reads those latents.
In shapes, E counts episodes and T steps. The chapter "The diagnostics" explains the checks.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_dilation
from sklearn.metrics import average_precision_score

from wmbook.measures.probes import Kind, r_squared
from wmlib import statistics
from wmlib.arrays import Booleans, Floats, Integers
from wmlib.ball.measures.instruments import (
    Instrument,
    dreamed_track,
    measured_true_track,
    position_probe,
)
from wmlib.ball.measures.prompts import WARM_UP, Prompt
from wmlib.ball.models.interface import Dreamer
from wmlib.ball.models.model import Model
from wmlib.ball.models.rnn.dynamics import MDNRNN
from wmlib.ball.world import box
from wmlib.ball.world.episodes import WARM_UP_START, Episodes, split
from wmlib.ball.world.pixels import apparent_mass
from wmlib.errors import InputError, unknown
from wmlib.statistics import Estimate, bootstrap

PROBE_STEPS = 24  # of each episode, on which a probe is fitted or scored
TOLERANCE = 2  # the steps by which a dreamed bounce may be early or late
LEAST_TURN = 0.002  # a reversal by less than this distance is a wobble, not a bounce
NEAR_WALL = 0.025  # a true reversal this close to a wall is a bounce off it
SHUFFLES = 20  # the other episodes' dreams over which chance is averaged


def _true_values(quantity: str, episodes: Episodes) -> Floats:
    """What a probe is asked to predict, at every frame, (E, T + 1)."""
    columns = {"x": box.X, "y": box.Y, "vx": box.VX, "vy": box.VY, "paddle": box.PADDLE}
    constants = {"speed": episodes.speed, "log mass": np.log(episodes.mass)}
    if quantity in columns:
        return episodes.states[..., columns[quantity]]
    if quantity in constants:
        return np.broadcast_to(constants[quantity][:, None], episodes.states.shape[:2])
    raise unknown("quantity", quantity, [*columns, *constants])


def _latents(model: Model, episodes: Episodes) -> Floats:
    """The latent of every frame, (E, T + 1, D). Frames are drawn for 100 episodes at a time."""
    groups = (episodes[start : start + 100] for start in range(0, len(episodes), 100))
    return np.concatenate([model.encode(group.frames()) for group in groups])


@torch.no_grad()
def recurrent_outputs(model: Model, episodes: Episodes) -> tuple[Floats, Floats]:
    """h (E, T, 256) and the logit of a coming contact (E, T), after each true frame and action."""
    if not isinstance(model.dynamics, MDNRNN):
        raise InputError("Only the rnn models have a recurrent state h and a contact head.")
    z = _latents(model, episodes)[:, :-1]
    h, _ = model.dynamics.observe(torch.tensor(z), torch.tensor(episodes.actions))
    return h.numpy(), model.dynamics.contact(h).squeeze(-1).numpy()


class Readout:
    """Probes of one model: regressions from its state to true quantities, such as the speed.

    They are fitted on the "probe" data set and scored on other episodes. The frames of an episode
    share one mass, which a probe could memorise if it were scored on frames of the same episodes.

    Parameters
    ----------
    model : Model
        The model whose state is read.
    episodes : Episodes
        The test episodes, of which 25 frames each are used.
    """

    def __init__(self, model: Model, episodes: Episodes) -> None:
        self.model = model
        self.train = split("probe", world=model.recipe.world)
        self.test = episodes.window(WARM_UP_START, PROBE_STEPS)

    @cached_property
    def _z(self) -> list[Floats]:
        return [_latents(self.model, episodes) for episodes in (self.train, self.test)]

    @cached_property
    def _h(self) -> list[Floats]:
        return [recurrent_outputs(self.model, episodes)[0] for episodes in (self.train, self.test)]

    def score(self, quantity: str, source: str = "z", kind: Kind = "linear") -> Estimate:
        """Measure how well one quantity can be read from the model.

        Parameters
        ----------
        quantity : "x", "y", "vx", "vy", "paddle", "speed" or "log mass"
            What the probe predicts. "paddle" is the paddle's x, and the rest are the ball's.
        source : "z" or "h"
            What it reads: one frame's latent, or the hidden state after 8 frames or more.
        kind : "linear", "degree 2", "neighbours" or "MLP"
            The kind of regression.

        Returns
        -------
        Estimate
            R² on the test episodes. 1 is perfect, and 0 is no better than guessing the mean.
        """
        if source == "z":
            train_features, test_features = self._z
            times = slice(None)
        elif source == "h":
            train_features, test_features = self._h
            times = slice(WARM_UP - 1, PROBE_STEPS)
        else:
            raise unknown("source", source, ["z", "h"])
        return r_squared(
            kind,
            train_features[:, times],
            _true_values(quantity, self.train)[:, times],
            test_features[:, times],
            _true_values(quantity, self.test)[:, times],
        )


def position_errors(model: Model, episodes: Episodes, instrument: Instrument) -> Floats:
    """Measure how far an instrument misplaces the ball in true frames.

    Parameters
    ----------
    model : Model
        The model whose latents the probe reads.
    episodes : Episodes
        The test episodes, of which 24 frames each are used.
    instrument : "pixels" or "probe"
        Whether to find the ball in the frames, or to read it from their latents.

    Returns
    -------
    array of shape (E,)
        Each episode's mean error, in box widths.
    """
    prompt = Prompt(episodes, WARM_UP, PROBE_STEPS)
    track = measured_true_track(model, prompt, instrument)
    return np.linalg.norm(track - prompt.true_track, axis=-1).mean(axis=1)


def paddle_gap(model: Model, episodes: Episodes, steps: int = 30) -> tuple[Estimate, float]:
    """Test whether a model obeys the actions: hold "left" in one dream and "right" in another.

    Parameters
    ----------
    model : Model
        The model. Its paddle is read from its latents, by the position probe.
    episodes : Episodes
        The test episodes.
    steps : int
        For how long each action is held.

    Returns
    -------
    dreamed : Estimate
        The mean distance between the two dreams' paddles at the end, in box widths.
    true : float
        The same in the true simulator.
    """
    prompt = Prompt(episodes, WARM_UP, steps)
    read = position_probe(model)
    z = model.encode(prompt.frames)
    start = episodes.states[:, WARM_UP_START].copy()
    dreamed = {}
    true = {}
    for held in (box.LEFT, box.RIGHT):
        actions = prompt.actions
        actions[:, WARM_UP - 1 :] = held
        _, _, dreamed[held] = read(model.imagine(z, actions)[:, -1]).T
        states, _, _ = box.run(start, episodes.mass.copy(), actions)
        true[held] = states[:, -1, box.PADDLE]
    dreamed_gap = bootstrap(np.mean, dreamed[box.RIGHT] - dreamed[box.LEFT])
    return dreamed_gap, float(np.mean(true[box.RIGHT] - true[box.LEFT]))


def contact_anticipation(
    model: Model, episodes: Episodes, steps: int = 64
) -> tuple[Estimate, Estimate]:
    """Test whether a model that watches true frames foresees the ball touching the paddle.

    Parameters
    ----------
    model : Model
        An `rnn` model, which has a head that predicts a contact in the coming step.
    episodes : Episodes
        The test episodes.
    steps : int
        How many steps of each are scored, after a warm-up of 8.

    Returns
    -------
    score : Estimate
        That head's average precision, which is the area under its precision-recall curve.
    chance : Estimate
        The share of steps with a contact, which is what guessing would score.
    """
    watched = episodes.window(WARM_UP_START, WARM_UP + steps)
    logits = recurrent_outputs(model, watched)[1][:, WARM_UP:]
    touched = watched.contacts[:, WARM_UP:]
    # The score depends only on how the contacts rank among all the steps. So, to make resampling
    # quick, each episode becomes a table of counts by rank and by whether there was a contact.
    contact_logits = np.sort(logits[touched])
    ranks = np.searchsorted(contact_logits, logits, side="right")
    counts = np.zeros((len(watched), len(contact_logits) + 1, 2), int)
    np.add.at(counts, (np.arange(len(watched))[:, None], ranks, touched.astype(int)), 1)
    cell_rank, cell_touched = np.indices(counts.shape[1:]).reshape(2, -1)

    def average_precision(resampled_counts: Integers) -> float:
        weights = resampled_counts.sum(axis=0).ravel()
        return average_precision_score(cell_touched, cell_rank, sample_weight=weights)

    return bootstrap(average_precision, counts), statistics.share(touched.mean(axis=1))


def _reversals(track: Floats) -> Booleans:
    """Where tracks (E, T, 2) turn back, (E, T, 4): at a greatest x, y, and then a least x, y."""
    both_ways = np.concatenate([track, -track], axis=-1)
    around = sliding_window_view(both_ways, 5, axis=1)  # each step, and two on either side
    rise = around[..., 2] - around[..., 0]
    fall = around[..., 2] - around[..., 4]
    is_peak = (around.argmax(axis=-1) == 2) & (np.minimum(rise, fall) > LEAST_TURN)
    return np.pad(is_peak, [(0, 0), (2, 2), (0, 0)])


def bounces_made(true_track: Floats, track: Floats) -> tuple[Estimate, Estimate]:
    """The two figures of `wall_bounces`, from the true and the dreamed tracks (E, T, 2)."""
    wall_distances = np.concatenate([1 - true_track, true_track], axis=-1)
    true_bounces = _reversals(true_track) & (wall_distances < box.RADIUS + NEAR_WALL)
    near_a_turn = binary_dilation(_reversals(track), np.ones((1, 2 * TOLERANCE + 1, 1)))
    shifts = range(1, len(track))[:SHUFFLES]
    by_chance = np.mean([np.roll(near_a_turn, shift, axis=0) for shift in shifts], axis=0)

    def share_of_bounces(made: Floats) -> Estimate:
        successes = (true_bounces * made).sum(axis=(1, 2))
        return statistics.proportion(successes, true_bounces.sum(axis=(1, 2)))

    return share_of_bounces(near_a_turn), share_of_bounces(by_chance)


def wall_bounces(
    model: Dreamer, episodes: Episodes, instrument: Instrument = "pixels"
) -> tuple[Estimate, Estimate]:
    """Test whether a dream of 64 steps bounces off the walls when the true ball does.

    Parameters
    ----------
    model : Dreamer
        Any object with a `dream` method.
    episodes : Episodes
        The test episodes.
    instrument : "pixels" or "probe"
        Whether to find the ball in the dreamed frames, or to read it from the model's latents.

    Returns
    -------
    made : Estimate
        The share of the true bounces at which the dreamed ball turns the same way, within 2 steps.
    chance : Estimate
        The same share when each episode is given another episode's dream.
    """
    prompt = Prompt(episodes, WARM_UP, 64)
    return bounces_made(prompt.true_track, dreamed_track(model, prompt, instrument))


def round_trip(model: Model, episodes: Episodes, coats: Floats) -> Floats:
    """Test whether a ball's colour survives being encoded and decoded.

    Parameters
    ----------
    model : Model
        The model whose vision network is tested.
    episodes : Episodes
        The test episodes, of which one frame each is used.
    coats : array of shape (C,)
        The masses in whose colours the ball is painted.

    Returns
    -------
    array of shape (E, C)
        The mass that the decoded ball's colour stands for, or NaN if the ball is lost.
    """
    masses = []
    for coat in coats:
        frames = episodes.repainted(coat).frames(WARM_UP_START, WARM_UP_START + 1)
        masses.append(apparent_mass(model.decode(model.encode(frames))))
    return np.hstack(masses)
