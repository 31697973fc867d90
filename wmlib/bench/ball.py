"""The ball study's benchmarks: the box, dreams, the widget and training."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wmlib import ball
from wmlib.ball.instruments import prompt
from wmlib.bench import plain_ball as plain
from wmlib.bench.timing import Timing, best_time, command
from wmlib.figures import ball_live, live

TRAINING_FRAMES = 450 * 200
PLAIN_STEPS = 30  # the plain loops are timed over this many steps, and scaled up


def _plain_episode(episode: ball.Episodes) -> None:
    state, mass = episode.states[0, 0], episode.mass[0]
    for action in episode.actions[0]:
        state = plain.step(state, action, mass)
        plain.draw(state, mass)


def _filmed(episodes: int, steps: int) -> None:
    for _ in ball.simulate(episodes, steps, policy="mixed").footage().films():
        pass


def box() -> Iterator[Timing]:
    a_frame = best_time(partial(_plain_episode, ball.simulate(1, 200, policy="mixed")), 3) / 200
    for episodes, steps in ((450, 200), (1, 200), (7, 1999)):
        seconds = best_time(partial(_filmed, episodes, steps), 3)
        work = f"simulate and draw {episodes} x {steps} ball frames"
        yield Timing(work, seconds, a_frame * episodes * steps, "50x")


def dreams() -> Iterator[Timing]:
    for name in ("rnn", "objects"):
        model = ball.load(name)
        for count in (1, 1000):
            dream = partial(model.dream, *prompt(ball.fresh(count), 8, 24))
            yield Timing(f"{name}: {count:,} x 24 dreamed frames", best_time(dream, 2, count == 1))
    models = {name: ball.load(name) for name in ("rnn", "rnn-blind")}
    view = partial(ball_live.repainted, models, ball.fresh(20), 0.8, 3)
    yield Timing("widget: repaint", best_time(lambda: live.panels(*view())), target="0.2 s")
    whole = partial(command, "ball", "--model", "rnn")
    yield Timing("wmlib ball --model rnn", best_time(whole, 1, warm_up=False))


def _train(name: str) -> tuple[float, float | None]:
    """The seconds that the command takes, and its peak memory or this process's, if greater."""
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-m", "wmlib", "train", name, "--out", folder]
        start, megabytes = time.perf_counter(), None
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
            # A child's ru_maxrss starts from its parent's, so its own peak is polled instead.
            while sys.platform == "linux" and process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                if peak := re.search(r"VmHWM:\s*(\d+)", status):
                    megabytes = int(peak[1]) / 1000
                time.sleep(0.1)
        seconds = time.perf_counter() - start
        ball.load(folder)  # fails if the training did
    return seconds, megabytes


def plain_training() -> tuple[float, float]:
    """Seconds for plain float32 loops: with V for 35 epochs, and for only as many frames as ours.

    We know M's published schedule, 35 epochs, but not V's. These are two ways to charge it.
    """
    from wmlib.ball.rnn_training import VISION_BATCH

    frames = ball.split("probe").frames().reshape(-1, 64, 64, 3)
    vision = best_time(partial(plain.train_vae, frames, PLAIN_STEPS), 2) / plain.BATCH
    dynamics = best_time(partial(plain.train_rnn, PLAIN_STEPS), 2) / (plain.BATCH * plain.WINDOW)
    published = plain.PUBLISHED_EPOCHS * TRAINING_FRAMES
    ours = ball.RECIPES["rnn"].vision_steps * VISION_BATCH
    long, short = ((vision * n + dynamics * published) / PLAIN_STEPS for n in (published, ours))
    return long, short


def training() -> Iterator[Timing]:
    long, short = plain_training()
    seconds, megabytes = _train("rnn")
    yield Timing("wmlib train rnn, against 35 epochs of V and M", seconds, long, "240 s", megabytes)
    yield Timing("the same, with the plain V cut to our frames", seconds, short)
    seconds, megabytes = _train("objects")
    yield Timing("wmlib train objects", seconds, None, "300 s", megabytes)
