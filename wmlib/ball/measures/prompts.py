"""What a model is asked, and its answer. Nothing here reads or scores a dream."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wmlib.arrays import Floats, Integers
from wmlib.ball.world.arrays import FRAME, Temperature, as_dream, check_dream_size
from wmlib.ball.world.box import Frames
from wmlib.ball.world.episodes import WARM_UP_START, Episodes
from wmlib.ball.world.pixels import FRAMES_A_CALL
from wmlib.errors import InputError, RunError
from wmlib.parameters import Count, Seed, validated

Dreamer = Any  # anything with dream(frames, actions, temperature, seed)
WARM_UP = 8


@dataclass(frozen=True, init=False)
class Prompt:
    """`warm_up` true frames of each episode, from frame 20, and the actions for `steps` more."""

    episodes: Episodes
    warm_up: int
    steps: int
    temperature: float

    @validated
    def __init__(
        self, episodes: Episodes, warm_up: Count, steps: Count, temperature: Temperature = 0.0
    ) -> None:
        needed, length = WARM_UP_START + warm_up - 1 + steps, episodes.actions.shape[1]
        if not len(episodes) or length < needed:
            raise InputError(
                f"This test needs episodes of {needed} steps or more, such as ball.simulate makes"
                f" (got {len(episodes) or 'none'} of {length})"
            )
        vars(self).update(episodes=episodes, warm_up=warm_up, steps=steps, temperature=temperature)

    @property
    def frames(self) -> Frames:
        return self.episodes.frames(WARM_UP_START, WARM_UP_START + self.warm_up)

    @property
    def actions(self) -> Integers:
        return self.episodes.actions[:, WARM_UP_START:][:, : self.warm_up - 1 + self.steps].copy()

    @property
    def truth(self) -> Episodes:
        """What really followed, from the last frame shown."""
        return self.episodes.window(WARM_UP_START + self.warm_up - 1, self.steps)

    @property
    def true_track(self) -> Floats:
        """Where the ball really was at each dreamed step, (E, steps, 2)."""
        return self.truth.positions[:, 1:]

    def batches(self) -> list["Prompt"]:
        """In groups whose frames fit comfortably in memory."""
        numbers = np.arange(len(self.episodes))
        count = math.ceil(len(numbers) * max(self.warm_up, self.steps) / FRAMES_A_CALL)
        parts = np.array_split(numbers, min(count, len(numbers)))
        return [replace(self, episodes=self.episodes.take(part)) for part in parts]


@validated
def answer(model: Dreamer, prompt: Prompt, seed: Seed = 0) -> Frames:
    """Any model's dream, checked and rounded, (E, steps, 64, 64, 3)."""
    if isinstance(model, type) or not callable(getattr(model, "dream", None)):
        raise InputError(
            f"Give a model with a dream method, not its class or name (got {model!r})."
        )
    shape = (len(prompt.episodes), prompt.steps, *FRAME)
    check_dream_size(*shape[:2])
    scene = f"The dream of {prompt.steps} frames after {prompt.warm_up}"
    try:
        dream = model.dream(
            prompt.frames, prompt.actions, temperature=prompt.temperature, seed=seed
        )
    except InputError:
        raise
    except Exception as error:
        raise RunError(f"{scene} raised {type(error).__name__}: {error}") from error
    if (dream := as_dream(scene, dream)).shape != shape:
        raise InputError(f"{scene} must be {shape} (got {dream.shape})")
    return dream
