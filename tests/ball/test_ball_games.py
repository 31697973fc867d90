"""The environments, the scores and the agents."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tests.programs import python, wmlib
from wmbook.bench import plain_ball as plain
from wmbook.experiments.ball import swing
from wmbook.experiments.sweeps import Table
from wmbook.measures import play
from wmlib import ball
from wmlib.ball.models import agents
from wmlib.ball.models.dream_games import DreamGames
from wmlib.ball.world import box
from wmlib.ball.world.games import BoxGames, Tally
from wmlib.errors import InputError

ENVIRONMENTS = {
    "box": ("wmlib/Ball-v0", {}),
    "objects": ("wmlib/BallDream-v0", {}),
    "rnn, sampled": ("wmlib/BallDream-v0", {"model": "rnn", "temperature": 1.0}),
    "only dream": ("wmlib/BallDream-v0", {"model": ball.Simulator()}),
}


@pytest.fixture(params=ENVIRONMENTS)
def env(request):
    name, options = ENVIRONMENTS[request.param]
    return gymnasium.make(name, render_mode="rgb_array", steps=12, **options).unwrapped


def film(env, seed):
    return np.array([env.reset(seed=seed)[0], *(env.step(n % 3)[0] for n in range(10))])


def test_gymnasiums_checker_passes_and_a_seed_decides_the_game(env):
    check_env(env)
    assert (env.observation_space, env.action_space) == (
        ball.BoxEnv().observation_space,
        ball.BoxEnv().action_space,
    )
    assert not np.array_equal(film(env, 2), first := film(env, 1))
    assert np.array_equal(first, film(env, 1))
    assert np.array_equal(env.render(), first[-1])


def test_a_bad_action_is_refused_and_costs_nothing(env):
    with pytest.raises(InputError, match="reset"):
        env.step(1)
    expected = film(env, 1)[1]
    env.reset(seed=1)
    for action in (3, -1, 0.5, "left", None, [0, 1]):
        with pytest.raises(InputError, match="action"):
            env.step(action)
    assert np.array_equal(env.step(np.int8(0))[0], expected)
    assert [env.step(1)[3] for _ in range(11)] == [False] * 10 + [True]
    with pytest.raises(InputError, match="over"):
        env.step(1)


def test_the_vector_form_is_the_plain_box_and_starts_again_by_itself():
    games, rng = gymnasium.make_vec("wmlib/Ball-v0", 6, steps=80), np.random.default_rng(0)
    assert isinstance(games, BoxGames)
    mass, states = games.reset(seed=0)[1]["mass"], games.states.copy()
    for actions in rng.integers(3, size=(80, 6)):
        frames, _, _, over, _ = games.step(actions)
        states = list(map(plain.step, states, actions, mass))
    assert np.abs(frames - np.array(list(map(plain.draw, states, mass)), int)).max() <= 1
    assert over.all()
    assert (games.step(actions)[4]["mass"] != mass).all()


def length(env):
    env.reset(seed=0)
    for step in range(1, 601):
        if np.any(env.step(env.action_space.sample())[3]):
            return step
    return None


@pytest.mark.parametrize("mode", ["single", "vector_entry_point", "sync"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 200),
        ({"max_episode_steps": 500}, 500),
        ({"max_episode_steps": 30}, 30),
        ({"max_episode_steps": -1}, None),
        ({"steps": 40}, 40),
        ({"steps": 40, "max_episode_steps": 30}, 30),
    ],
)
def test_a_game_lasts_as_long_as_gymnasium_is_told(mode, options, expected):
    if mode == "single":
        env = gymnasium.make("wmlib/Ball-v0", **options)
    else:
        env = gymnasium.make_vec("wmlib/Ball-v0", 2, mode, **options)
    assert length(env) == expected


def test_a_dream_lasts_as_long_as_gymnasium_is_told():
    assert length(gymnasium.make("wmlib/BallDream-v0", max_episode_steps=210)) == 210
    assert length(gymnasium.make_vec("wmlib/BallDream-v0", 2, max_episode_steps=210)) == 210


def test_a_long_game_is_never_cut_short_in_silence():
    assert length(ball.BoxEnv()) == 200
    assert length(ball.BoxEnv(steps=300)) == 300
    assert length(gymnasium.make_vec("wmlib/Ball-v0", 2, steps=300)) == 300
    with pytest.raises(InputError, match="max_episode_steps=300"):
        length(gymnasium.make("wmlib/Ball-v0", steps=300))


@pytest.mark.parametrize("name", ["wmlib/Ball-v0", "wmlib/BallDream-v0"])
def test_an_option_of_reset_is_honoured_or_refused(name):
    mask = {"reset_mask": np.array([True, False])}
    games = gymnasium.make_vec(name, 2)
    mass = games.reset(seed=0, options={})[1]["mass"]
    with pytest.raises(InputError, match="got reset_mask"):
        games.reset(options=mask)
    assert np.array_equal(games.step([1, 1])[4]["mass"], mass)
    with pytest.raises(InputError, match="got mass"):
        gymnasium.make(name).reset(options={"mass": 2})

    separate = gymnasium.make_vec(name, 2, "sync")
    before = separate.reset(seed=0)[0]
    after = separate.reset(options=mask)[0]
    assert (before == after).all(axis=(1, 2, 3)).tolist() == [False, True]


IN_SUBPROCESSES = """
import gymnasium, numpy, torch
torch.set_num_threads(2)
torch.ones(10**6).exp()  # starts torch's threads
frames = []
for mode in ("async", "sync"):
    games = gymnasium.make_vec("wmlib.ball:wmlib/BallDream-v0", 2, mode, model="rnn")
    if mode == "async":
        games.reset_async(seed=0)
        games.reset_wait(timeout=60)
        games.step_async(numpy.array([0, 2]))
        frames.append(games.step_wait(timeout=60)[0])
    else:
        games.reset(seed=0)
        frames.append(games.step([0, 2])[0])
    games.close()
print(numpy.abs(frames[0].astype(int) - frames[1]).max() <= 1, torch.get_num_threads())
"""


def test_dreams_in_subprocesses_are_the_same_dreams():
    done = python("-c", IN_SUBPROCESSES, OMP_NUM_THREADS="2")
    assert done.stdout.split() == ["True", "2"], done.stderr


def test_a_perfect_dream_is_scored_as_the_real_game_is():
    real, dreamed = BoxGames(30, steps=60), DreamGames(30, ball.Simulator(), steps=60)
    first, second = (play.play(play.Follower(None), games) for games in (real, dreamed))
    assert first.catches[:, -1].sum() > 10
    assert (first.catches[:, -1] == second.catches[:, -1]).mean() > 0.85


def test_two_touches_in_one_visit_are_one_catch():
    tally = Tally(np.ones(1))
    frames = [(0.5, 0), (0.13, 1), (0.13, 0), (0.13, 1), (0.5, 0), (0.1, 0), (0.5, 0)]
    rewards = [tally.record(np.array([y]), np.array([hit], bool)).item() for y, hit in frames]
    assert np.flatnonzero(rewards).tolist() == [1]
    assert {k: x.item() for k, x in tally.counts.items()} == {
        "visits": 2,
        "catches": 1,
        "interceptions": 2,
    }


def test_the_oracle_and_standing_still_score_as_published():
    games = BoxGames(600)
    scores = [play.play(kind(games), games).published.value for kind in (play.Oracle, play.Still)]
    assert scores == pytest.approx([0.99, 0.45], abs=0.04)


def test_a_perfect_score_has_an_interval_within_0_to_1_over_games():
    def caught(visits):
        counts = np.full((20, 1), visits)
        return play.Score(counts, counts, counts).caught

    assert 0.8 < caught(1).low < caught(1).high == 1
    assert caught(50) == caught(1)  # more visits in the same games are not more evidence


def test_no_one_time_of_swing_suits_the_lightest_and_the_heaviest():
    for place in swing.draw_serves(10, np.random.default_rng(0)).place:
        light, heavy = swing.real_catches(swing.serves_from_one_place(box.MASSES, place))
        assert light.any()
        assert heavy.any()
        assert not (light & heavy).any()


def test_a_dream_of_the_swing_is_shown_the_mass_by_colour_alone():
    prompts = swing.serves_from_one_place(box.MASSES).prompts()
    light, heavy = ball.repaint_red(prompts).astype(int)
    assert np.abs(light - heavy).max() <= 2  # rounding
    assert np.abs(light[0] - light[1]).max() > 100  # and yet the ball has moved


def test_the_reward_in_a_true_dream_is_nearly_the_real_catch():
    serves = swing.draw_serves(100, np.random.default_rng(0))
    real, dreamed = swing.real_catches(serves), swing.simulated_catches(serves, box.speed)
    assert (real & dreamed).sum() > 0.9 * (real | dreamed).sum()


def test_the_swing_is_learned_from_the_dreams_law_and_from_nothing_else():
    stored = Table(swing.SWEEP)
    for law, expected in (("simulator", 1), ("reversed law", 0)):
        assert swing.measure(law, seed=0)["real"][0] == pytest.approx(expected, abs=0.03)
        assert stored.seeds(law, "real")[0].value == pytest.approx(expected, abs=0.03)


@pytest.mark.full
def test_the_stored_swing_in_a_learned_dream_is_what_the_code_gives():
    row = Table(swing.SWEEP, label="objects", seed=0).rows[0]
    assert swing.measure(**row.config)["real"] == pytest.approx(row.result["real"], abs=0.04)


@pytest.mark.parametrize("name", ["objects", "rnn"])
def test_a_shipped_agent_plays_the_real_box_from_pixels(name):
    assert play.play(ball.load_agent(name), BoxGames(40, steps=100), seed=9).caught.value > 0.88


def test_an_agent_learns_without_a_real_game_and_survives_a_round_trip(tmp_path, monkeypatch):
    monkeypatch.delattr(BoxGames, "step")
    agent, again = (ball.train_agent("objects", 1, agents.DEFAULT.tiny()) for _ in range(2))
    agent.save(tmp_path)
    assert agent.weights.equal(again.weights)
    frames = ball.fresh(50).frames(0, 1)[:, 0]
    assert np.array_equal(ball.load_agent(tmp_path).act(frames), agent.act(frames))
    ball.load("objects-blind").save(tmp_path)
    with pytest.raises(InputError, match="was not trained in the model"):
        ball.load_agent(tmp_path)


def test_an_agent_names_what_is_wrong():
    agent, frames = ball.load_agent("objects"), ball.fresh(3).frames(0, 1)[:, 0]
    for given, cause in ((None, "no frame yet"), (frames[0], "one for each game")):
        with pytest.raises(InputError, match=cause):
            agent.act(given)
    with pytest.raises(InputError, match="--agent"):
        ball.load_agent("rnn-v1")


@pytest.mark.full
def test_the_command_trains_a_good_agent_and_overwrites_none(tmp_path):
    command = "train", "objects", "--agent", "--seed", "4", "--out", tmp_path / "mine"
    assert (done := wmlib(*command)).returncode == 0, done.stderr
    assert play.play(ball.load_agent(tmp_path / "mine"), BoxGames(100)).caught.value > 0.93
    assert wmlib(*command).returncode == 2
