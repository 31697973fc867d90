"""How long the audit itself takes, on models that do nothing."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from wmbook.bench.timing import Timing, command, timed, timed_once

STILL = """
class Still:
    def predict(self, history, rng):
        return history[:, -1]

    def dream(self, frames, actions, temperature=0.0, seed=0):
        return frames[:, -1:].repeat(actions.shape[1] - frames.shape[1] + 1, axis=1)


class NoDecoder:
    def encode(self, frames):
        return frames[:, :, ::4, ::4]  # 768 numbers, so the read-out has its widest input

    def imagine(self, z, actions):
        return Still().dream(z, actions)
"""


def audits() -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "still.py").write_text(STILL)
        for world in ("lattice", "ball"):
            audit = "audit", world, f"{folder}/still.py:Still", "--out", f"{folder}/{world}.html"
            yield timed(f"wmlib audit {world}, with a report", command(*audit))
            yield timed_once("the same, with 2,000 episodes", command(*audit, "--episodes", "2000"))
            yield timed_once(f"wmlib export {world}", command("export", world, f"{folder}/{world}"))
        audit = "audit", "ball", f"{folder}/still.py:NoDecoder", "--out", f"{folder}/latents.html"
        yield timed_once("wmlib audit ball, from latents", command(*audit), target="20 s")
