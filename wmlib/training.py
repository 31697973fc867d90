"""The one loop that trains every network. It shows progress, and resumes exactly where it stopped.

The caller makes a `Stage`, which holds the schedule, and gives `Stage.fit` a module and a loss. A
*recipe* is a model's training settings, of which this file reads only the optimiser's.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from tqdm import tqdm

from wmlib import storage
from wmlib.errors import InputError, RunError
from wmlib.optimiser import Optimiser
from wmlib.parameters import OptimiserSettings

# A step's random numbers and the share of the schedule that is done -> that step's loss.
Loss = Callable[[np.random.Generator, float], Tensor]
CHECKPOINT_SECONDS = 10.0
RANDOM_FUNCTIONS = ("rand", "randn", "randint", "randperm")


class Seeded(TorchFunctionMode):
    """Layers made in this context draw from `seed`, not from the generator that threads share."""

    def __init__(self, seed: int) -> None:
        self.generator = torch.Generator().manual_seed(seed)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Torch routes each of its calls through this. Those that draw get our generator."""
        name = getattr(func, "__name__", "")
        options = kwargs or {}
        if name.endswith(("uniform_", "normal_")) or name in RANDOM_FUNCTIONS:
            options = options | {"generator": options.get("generator") or self.generator}
        return func(*args, **options)


def decaying_rate(rate: float, steps: int, warm_up: int = 1) -> list[float]:
    """A learning rate for each step: it rises to `rate` over `warm_up` steps, and falls to zero."""
    return [rate * min((step + 1) / warm_up, 1 - step / steps) for step in range(steps)]


@dataclass(frozen=True)
class Stage:
    """One run of the training loop. A model with two networks is trained in two stages."""

    label: str  # for the progress bar
    recipe: OptimiserSettings
    rates: Sequence[float]  # the learning rate of each step
    seed: int = 0
    device: str | torch.device = "cpu"
    checkpoint: Path | None = None  # where progress is saved, if anywhere

    def tensor(self, array: np.ndarray) -> Tensor:
        """An array on this stage's device."""
        return torch.from_numpy(array).to(self.device)

    def noise(self, rng: np.random.Generator, *shape: int) -> Tensor:
        """Standard normal noise on this stage's device."""
        return self.tensor(rng.standard_normal(shape, dtype=np.float32))

    @property
    def precision(self) -> torch.dtype:
        """The type for matrix products: bfloat16 on a CPU that has it, and otherwise float32.

        A GPU gets float32, since there autocast would run an LSTM in float16.
        """
        avx512 = str(self.device) == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
        if avx512 and torch.cpu._is_avx512_bf16_supported():
            return torch.bfloat16
        return torch.float32

    def fast(self) -> torch.autocast:
        """A context in which matrix products use `precision`."""
        return torch.autocast("cpu", torch.bfloat16, enabled=self.precision == torch.bfloat16)

    def saved(self) -> tuple[dict[str, Tensor], int]:
        """The checkpoint's tensors and its count of steps. A damaged one counts as none."""
        if self.checkpoint:
            with suppress(InputError):
                tensors, notes = storage.read(self.checkpoint)
                return tensors, notes["step"]
        return {}, 0

    def fit(self, module: nn.Module, loss: Loss) -> None:
        """Train `module` in place, by one step down `loss` for each of this stage's rates."""
        # Two models may share one encoder, and so one checkpoint.
        with FileLock(self.checkpoint.with_suffix(".lock")) if self.checkpoint else nullcontext():
            self._run(module, loss)

    def _run(self, module: nn.Module, loss: Loss) -> None:
        optimiser = Optimiser(module, self.recipe, self.precision)
        steps = len(self.rates)
        state = module.state_dict()  # live tensors, so copying into them restores a checkpoint
        for index, tensor in enumerate(optimiser.state()):
            state[f"_{index}"] = tensor  # the optimiser's tensors have no names of their own
        saved, done = self.saved()
        for name, tensor in saved.items():
            state[name].copy_(tensor)
        saved_at = time.monotonic()
        with tqdm(range(done, steps), self.label, steps, initial=done, mininterval=1) as bar:
            for step in bar:
                # Each step has a stream of its own, so a checkpoint needs no generator's state.
                rng = np.random.default_rng([self.seed, step])
                value = loss(rng, step / steps)
                if not torch.isfinite(value):
                    raise RunError(f"{self.label} diverged at step {step}: try another seed.")
                module.zero_grad()
                value.backward()
                optimiser.step(self.rates[step])
                bar.set_postfix_str(f"loss {value.item():.3f}", refresh=False)
                due = time.monotonic() - saved_at > CHECKPOINT_SECONDS or step + 1 == steps
                if self.checkpoint and due:
                    storage.write(self.checkpoint, state, {"step": step + 1})
                    saved_at = time.monotonic()
