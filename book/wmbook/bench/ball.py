"""The ball's benchmarks. Each public function but `plain_training` yields one group of timings.

Most are set against `plain_ball`, the same work in plain NumPy and torch, timed in the same run.
"""

import tempfile
from collections.abc import Iterator
from functools import partial

from gymnasium.vector import SyncVectorEnv

from wmbook.bench import plain_ball as plain
from wmbook.bench.timing import Timing, best_time, command, timed, timed_once, widget
from wmbook.figures.ball import live
from wmlib import ball
from wmlib.ball.models.dream_games import DreamGames
from wmlib.ball.world.games import BoxGames

TRAINING_FRAMES = 450 * 200  # the published training set
PLAIN_STEPS = 30  # the plain loops are timed over this many steps, and scaled up


def _plain_episode(episode: ball.Episodes) -> None:
    state = episode.states[0, 0]
    mass = episode.mass[0]
    for action in episode.actions[0]:
        state = plain.step(state, action, mass)
        plain.draw(state, mass)


def _simulate_and_draw(episodes: int, steps: int) -> None:
    for _ in ball.simulate(episodes, steps, policy="mixed").footage().films():
        pass


def box() -> Iterator[Timing]:
    """Simulating episodes and drawing their frames."""
    plain_frame_time = (
        best_time(partial(_plain_episode, ball.simulate(1, 200, policy="mixed"))) / 200
    )
    for episodes, steps in ((450, 200), (1, 200), (7, 1999), (1000, 33)):
        title = f"simulate and draw {episodes:,} x {steps:,} ball frames"
        yield timed(
            title,
            partial(_simulate_and_draw, episodes, steps),
            plain_frame_time * episodes * steps,
            "50x",
        )


def dreams() -> Iterator[Timing]:
    """Predicting frames with the shipped models, the repaint widget, and `wmlib ball`."""
    plain_model = plain.Dreamer()
    for count in (1, 1000):
        prompt = ball.Prompt(ball.fresh(count), 8, 24)
        given = prompt.frames, prompt.actions
        baseline = best_time(partial(plain_model.dream, *given), 2)
        for name in ("rnn", "objects"):
            title = f"{name}: {count:,} x 24 dreamed frames"
            model = ball.load(ball.shipped(name))
            yield timed(title, partial(model.dream, *given), baseline, repeats=2)
    models = {name: ball.load(ball.shipped(name)) for name in ("rnn", "rnn-blind")}
    yield widget("repaint", partial(live.repainted, models, ball.fresh(20), 0.8, 3))
    yield timed_once("wmlib ball --model rnn", command("ball", "--model", "rnn"))
    yield timed_once("wmlib ball", command("ball"))


def _play(games: BoxGames | SyncVectorEnv, steps: int = 20) -> None:
    games.reset(seed=0)
    for _ in range(steps):
        games.step(games.action_space.sample())


def games() -> Iterator[Timing]:
    """Stepping the real and the dreamed Gymnasium games, and training an agent."""
    for count in (1, 256, 3000):
        baseline = best_time(partial(_play, SyncVectorEnv([plain.Game] * count)), 1)
        title = f"{count:,} x 20 steps of the game"
        target = "20x" if count == 256 else ""
        yield timed(title, partial(_play, BoxGames(count)), baseline, target)
    for name in ("objects", "rnn"):
        yield timed(
            f"{name}: 256 x 20 dreamed steps",
            partial(_play, DreamGames(256, ball.shipped(name))),
        )
        with tempfile.TemporaryDirectory() as folder:
            work = command("train", str(ball.shipped(name)), "--agent", "--out", f"{folder}/agent")
            yield timed_once(f"wmlib train {name} --agent", work, target="60 s")


def plain_training() -> tuple[float, float]:
    """Two estimates of the seconds that plain float32 loops would take to train `rnn`.

    The published study trains its recurrent network for 35 epochs, and gives no schedule for its
    autoencoder. The first estimate gives that 35 epochs too, and the second as many frames as ours.
    """
    frames = ball.split("probe").frames().reshape(-1, 64, 64, 3)
    timed_frames = PLAIN_STEPS * plain.BATCH
    vision_frame_time = best_time(partial(plain.train_vae, frames, PLAIN_STEPS), 2) / timed_frames
    sequence_time = best_time(partial(plain.train_rnn, PLAIN_STEPS), 2) / timed_frames
    published_frames = plain.PUBLISHED_EPOCHS * TRAINING_FRAMES
    our_frames = ball.RECIPES["rnn"].vision_steps * ball.RECIPES["rnn"].vision_batch
    dynamics_time = sequence_time / plain.WINDOW * published_frames
    return (
        vision_frame_time * published_frames + dynamics_time,
        vision_frame_time * our_frames + dynamics_time,
    )


def training() -> Iterator[Timing]:
    """`wmlib train`, for both architectures."""
    long, short = plain_training()
    with tempfile.TemporaryDirectory() as folder:
        work = command("train", "rnn", "--out", f"{folder}/rnn")
        rnn = timed_once("wmlib train rnn, against 35 epochs of V and M", work, long, "240 s")
        yield rnn
        yield Timing("the same, with the plain V cut to our frames", rnn.seconds, short)
        work = command("train", "objects", "--out", f"{folder}/objects")
        yield timed_once("wmlib train objects", work, target="300 s")
