"""The one training loop. It shows progress, and resumes exactly where it was stopped."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor, nn
from tqdm import tqdm

from wmlib import storage
from wmlib.ball.episodes import Footage
from wmlib.ball.optimiser import Optimiser
from wmlib.errors import InputError, RunError

# A step's random numbers and the share of the schedule that is done -> that step's loss.
Loss = Callable[[np.random.Generator, float], Tensor]

WARM_UP_STEPS = 50
CHECKPOINT_SECONDS = 10.0


@dataclass(frozen=True)
class Stage:
    """One run of the loop."""

    label: str
    seed: int
    device: torch.device
    checkpoint: Path | None = None

    def generator(self, step: int) -> np.random.Generator:
        """Each step has a stream of its own, so a checkpoint needs no generator's state."""
        return np.random.default_rng([self.seed, step])

    def tensor(self, array: np.ndarray) -> Tensor:
        """An array on this stage's device."""
        return torch.from_numpy(array).to(self.device)

    def noise(self, rng: np.random.Generator, *shape: int) -> Tensor:
        """Standard normal noise on this stage's device."""
        return self.tensor(rng.standard_normal(shape, dtype=np.float32))

    @property
    def precision(self) -> torch.dtype:
        """bfloat16 where the processor has instructions for it. Emulating it is far slower."""
        if self.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            wide = self.device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
            native = wide and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        return torch.bfloat16 if native else torch.float32

    def fast(self) -> torch.autocast:
        """A context in which matrix products use `precision`."""
        return torch.autocast(self.device.type, torch.bfloat16, self.precision == torch.bfloat16)

    @torch.no_grad()
    def encoded(self, footage: Footage, encode: Callable[[Tensor], Tensor]) -> Tensor:
        """Every frame's code, (E, T + 1, D)."""
        count, codes = len(footage.actions), torch.empty(0)
        for e, film in enumerate(tqdm(footage.films(), "encoding", count, mininterval=1)):
            code = encode(self.tensor(film))
            if e == 0:  # one block: many small survivors would fragment gigabytes of heap
                codes = code.new_empty(count, *code.shape)
            codes[e] = code
        return codes

    def recall(self, module: nn.Module, steps: int) -> bool:
        """Whether an earlier run finished this stage. If it did, `module` now has its weights."""
        tensors, done = _checkpoint(self)
        if done == steps:
            module.load_state_dict({name: tensors[name] for name in module.state_dict()})
        return done == steps


def fit(module: nn.Module, loss: Loss, steps: int, rate: float, stage: Stage) -> None:
    """Train `module` in place, with a learning rate that warms up and then falls to zero."""
    if stage.checkpoint is None:
        return _descend(module, loss, steps, rate, stage)
    with FileLock(stage.checkpoint.with_suffix(".lock")):  # two models may share one V
        return _descend(module, loss, steps, rate, stage)


def _descend(module: nn.Module, loss: Loss, steps: int, rate: float, stage: Stage) -> None:
    optimiser = Optimiser(module, stage.precision)
    state = {**module.state_dict(), **{f"_{i}": x for i, x in enumerate(optimiser.state())}}
    saved, done = _checkpoint(stage)
    for name, tensor in saved.items():
        state[name].copy_(tensor)
    saved_at = time.monotonic()
    with tqdm(range(done, steps), stage.label, steps, initial=done, mininterval=1) as progress:
        for step in progress:
            value = loss(stage.generator(step), step / steps)
            if not torch.isfinite(value):
                raise RunError(f"Training {stage.label} diverged at step {step}: try another seed.")
            module.zero_grad()
            value.backward()
            nn.utils.clip_grad_norm_(module.parameters(), 1.0, foreach=True)
            optimiser.step(rate * min((step + 1) / WARM_UP_STEPS, 1 - step / steps))
            progress.set_postfix_str(f"loss {value.item():.3f}", refresh=False)
            due = time.monotonic() - saved_at > CHECKPOINT_SECONDS or step + 1 == steps
            if stage.checkpoint and due:
                storage.write(stage.checkpoint, state, {"step": step + 1})
                saved_at = time.monotonic()


def _checkpoint(stage: Stage) -> tuple[dict[str, Tensor], int]:
    """The stage's saved state, and how many steps it had done. A damaged one counts as none."""
    if stage.checkpoint is not None:
        with suppress(InputError):
            tensors, notes = storage.read(stage.checkpoint)
            return tensors, notes["step"]
    return {}, 0
