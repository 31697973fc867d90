"""The ball study's own game: agents trained in a dream, beside players that need none.

Shown in the chapter "Agents that learn in a dream".
"""

from wmbook.experiments.ball.jobs import job, shipped_or_trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmbook.measures import play
from wmlib import ball
from wmlib.arrays import Integers
from wmlib.ball.models.agents import DEFAULT, AgentRecipe
from wmlib.ball.world.box import Frames
from wmlib.ball.world.games import BoxGames
from wmlib.formats import Record

SEEDS = range(3)
GAMES = 300
PUBLISHED = {"rnn": 0.77, "rnn, one latent": 0.57, "oracle": 0.99, "still": 0.45}  # by the study

# Each row's world model, and its controller's recipe. With no recipe, the player is `NoDream`.
PLAYERS = {
    "objects": ("objects", DEFAULT),
    "rnn": ("rnn", DEFAULT),
    "rnn, one latent": ("rnn", DEFAULT.but(memory=False)),
    "objects, no dream": ("objects", None),
    "rnn, no dream": ("rnn", None),
}
BASELINES = {"oracle": play.Oracle, "still": play.Still}


class NoDream:
    """The study's rule, on positions read from the present frame's latent. It predicts nothing."""

    def __init__(self, model: "ball.Model", seed: int) -> None:
        from wmlib.ball.models.agents.search import encode_clips, fit_reader

        self.encode = model.encode
        clips, positions = encode_clips(model, DEFAULT, seed)
        self.read = fit_reader(clips, positions, DEFAULT, seed)

    def reset(self) -> None:
        """It remembers nothing."""

    def act(self, frames: Frames | None) -> Integers:
        import torch

        assert frames is not None, "It cannot play in the dark."
        z = torch.from_numpy(self.encode(frames))
        ball_x, _, paddle_x = self.read(z).detach().numpy().T
        return play.towards(ball_x, paddle_x)


def _scores(player: play.Player, games: BoxGames) -> Record:
    score = play.play(player, games)
    return as_record({"caught": score.caught, "published": score.published})


def measure(label: str, recipe: Record, seed: int, agent: Record | None) -> Record:
    """Score one player in the real box. `seed` makes both its world model and its controller."""
    model = shipped_or_trained(recipe, seed)
    if agent is None:
        return _scores(NoDream(model, seed), BoxGames(GAMES))
    return _scores(ball.train_agent(model, seed, AgentRecipe(**agent)), BoxGames(GAMES))


def measure_baseline(label: str) -> Record:
    """Score one of `BASELINES` on the same games."""
    games = BoxGames(GAMES)
    return _scores(BASELINES[label](games), games)


PLAY = Sweep(
    "ball_play",
    measure,
    [
        job(label, ball.RECIPES[name], seed) | {"agent": agent and agent.model_dump(mode="json")}
        for label, (name, agent) in PLAYERS.items()
        for seed in SEEDS
    ],
    minutes=8,
)
REFERENCES = Sweep(
    "ball_oracles", measure_baseline, [{"label": label} for label in BASELINES], minutes=0.1
)
