"""The ball study's benchmarks: the box, dreams, the widget and training."""

import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

from gymnasium.vector import SyncVectorEnv

from wmbook.bench import plain_ball as plain
from wmbook.bench.timing import Timing, best_time, command, timed, timed_once, widget
from wmbook.figures.ball import live
from wmlib import ball
from wmlib.ball.models.dream_games import DreamGames
from wmlib.ball.world.games import BoxGames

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
    a_frame = best_time(partial(_plain_episode, ball.simulate(1, 200, policy="mixed"))) / 200
    for episodes, steps in ((450, 200), (1, 200), (7, 1999), (1000, 33)):
        title = f"simulate and draw {episodes:,} x {steps:,} ball frames"
        yield timed(title, partial(_filmed, episodes, steps), a_frame * episodes * steps, "50x")


def dreams() -> Iterator[Timing]:
    plain_model = plain.Dreamer()
    for count in (1, 1000):
        prompt = ball.Prompt(ball.fresh(count), 8, 24)
        given = prompt.frames, prompt.actions
        baseline = best_time(partial(plain_model.dream, *given), 2)
        for name in ("rnn", "objects"):
            title = f"{name}: {count:,} x 24 dreamed frames"
            yield timed(
                title, partial(ball.load(ball.shipped(name)).dream, *given), baseline, repeats=2
            )
    models = {name: ball.load(ball.shipped(name)) for name in ("rnn", "rnn-blind")}
    yield widget("repaint", partial(live.repainted, models, ball.fresh(20), 0.8, 3))
    yield timed_once("wmlib ball --model rnn", command("ball", "--model", "rnn"))
    yield timed_once("wmlib ball", command("ball"))


def _stepped(games: Any, steps: int = 20) -> None:
    games.reset(seed=0)
    for _ in range(steps):
        games.step(games.action_space.sample())


def games() -> Iterator[Timing]:
    for count in (1, 256, 3000):
        baseline = best_time(partial(_stepped, SyncVectorEnv([plain.Game] * count)), 1)
        title, target = f"{count:,} x 20 steps of the game", "20x" * (count == 256)
        yield timed(title, partial(_stepped, BoxGames(count)), baseline, target)
    for name in ("objects", "rnn"):
        yield timed(
            f"{name}: 256 x 20 dreamed steps",
            partial(_stepped, DreamGames(256, ball.shipped(name))),
        )
        with tempfile.TemporaryDirectory() as folder:
            work = command("train", str(ball.shipped(name)), "--agent", "--out", f"{folder}/agent")
            yield timed_once(f"wmlib train {name} --agent", work, target="60 s")


def plain_training() -> tuple[float, float]:
    """Seconds for plain float32 loops: with V for 35 epochs, and for only as many frames as ours.

    We know M's published schedule, 35 epochs, but not V's. These are two ways to charge it.
    """
    frames = ball.split("probe").frames().reshape(-1, 64, 64, 3)
    vision = best_time(partial(plain.train_vae, frames, PLAIN_STEPS), 2) / plain.BATCH
    dynamics = best_time(partial(plain.train_rnn, PLAIN_STEPS), 2) / (plain.BATCH * plain.WINDOW)
    published = plain.PUBLISHED_EPOCHS * TRAINING_FRAMES
    ours = ball.RECIPES["rnn"].vision_steps * ball.RECIPES["rnn"].vision_batch
    long, short = ((vision * n + dynamics * published) / PLAIN_STEPS for n in (published, ours))
    return long, short


def training() -> Iterator[Timing]:
    long, short = plain_training()
    with tempfile.TemporaryDirectory() as folder:
        work = command("train", "rnn", "--out", f"{folder}/rnn")
        rnn = timed_once("wmlib train rnn, against 35 epochs of V and M", work, long, "240 s")
        yield rnn
        yield Timing("the same, with the plain V cut to our frames", rnn.seconds, short)
        work = command("train", "objects", "--out", f"{folder}/objects")
        yield timed_once("wmlib train objects", work, target="300 s")
