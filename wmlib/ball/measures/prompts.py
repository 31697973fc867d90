"""Asking a model to continue some episodes of the ball, and checking the frames that it returns.

A *prompt* is a few true frames of each episode, called the *warm-up*, and the paddle's true
actions. The model's predicted frames are its *dream*. Nothing here scores a dream.
"""

from __future__ import annotations

import math

import numpy as np

from wmlib.arrays import Floats, Integers
from wmlib.ball.models.interface import Dreamer
from wmlib.ball.world.arrays import FRAME, Temperature, as_dream, check_dream_size
from wmlib.ball.world.box import Frames
from wmlib.ball.world.episodes import WARM_UP_START, Episodes
from wmlib.ball.world.pixels import FRAMES_A_CALL
from wmlib.errors import InputError, RunError
from wmlib.parameters import Count, Seed, validated

WARM_UP = 8  # the usual number of true frames that a model is shown


class Prompt:
    """What a model is shown of E episodes, and what really came next.

    Parameters
    ----------
    episodes : Episodes
        The episodes to continue.
    warm_up : int
        How many true frames of each to show, starting at frame 20.
    steps : int
        How many frames to predict after those.
    temperature : float
        The temperature at which the model is asked to sample, or 0 for its likeliest dream.

    Attributes
    ----------
    frames : uint8 array of shape (E, warm_up, 64, 64, 3)
        The frames that are shown.
    actions : array of shape (E, warm_up - 1 + steps)
        The actions between them, and then one for each step to predict.
    truth : Episodes
        What really followed, from the last frame shown.
    true_track : array of shape (E, steps, 2)
        Where the ball really was at each predicted step.
    """

    @validated
    def __init__(
        self, episodes: Episodes, warm_up: Count, steps: Count, temperature: Temperature = 0.0
    ) -> None:
        self.episodes = episodes
        self.warm_up = warm_up
        self.steps = steps
        self.temperature = temperature
        self.last_shown = WARM_UP_START + warm_up - 1  # that frame's number in its episode
        needed = self.last_shown + steps
        length = episodes.actions.shape[1]
        if not len(episodes) or length < needed:
            raise InputError(
                f"This test needs episodes of {needed} steps or more, such as ball.simulate makes"
                f" (got {len(episodes) or 'none'} of {length})"
            )

    @property
    def frames(self) -> Frames:
        return self.episodes.frames(WARM_UP_START, self.last_shown + 1)

    @property
    def actions(self) -> Integers:
        # A copy, so that no model can change the episodes.
        return self.episodes.actions[:, WARM_UP_START : self.last_shown + self.steps].copy()

    @property
    def truth(self) -> Episodes:
        return self.episodes.window(self.last_shown, self.steps)

    @property
    def true_track(self) -> Floats:
        return self.truth.positions[:, 1:]

    def batches(self) -> list[Prompt]:
        """This prompt split into groups of episodes whose frames fit comfortably in memory."""
        total = len(self.episodes)
        count = math.ceil(total * max(self.warm_up, self.steps) / FRAMES_A_CALL)
        return [
            Prompt(self.episodes.take(group), self.warm_up, self.steps, self.temperature)
            for group in np.array_split(np.arange(total), min(count, total))
        ]


@validated
def answer(model: Dreamer, prompt: Prompt, seed: Seed = 0) -> Frames:
    """Ask any model for its dream, and check what it returns.

    Parameters
    ----------
    model : Dreamer
        Any object with a `dream` method.
    prompt : Prompt
        The frames to show, and the actions to give.
    seed : int
        Passed on to the model, for its sampling.

    Returns
    -------
    uint8 array of shape (episodes, steps, 64, 64, 3)
        The predicted frames, rounded and clipped to 0-255.
    """
    if isinstance(model, type) or not callable(getattr(model, "dream", None)):
        raise InputError(
            f"Give a model with a dream method, not its class or name (got {model!r})."
        )
    check_dream_size(len(prompt.episodes), prompt.steps)
    subject = f"The dream of {prompt.steps} frames after {prompt.warm_up}"
    try:
        returned = model.dream(
            prompt.frames, prompt.actions, temperature=prompt.temperature, seed=seed
        )
    except InputError:
        raise
    except Exception as error:
        raise RunError(f"{subject} raised {type(error).__name__}: {error}") from error
    dream = as_dream(subject, returned)
    shape = (len(prompt.episodes), prompt.steps, *FRAME)
    if dream.shape != shape:
        raise InputError(f"{subject} must be {shape} (got {dream.shape})")
    return dream
