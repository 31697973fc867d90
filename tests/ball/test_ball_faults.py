"""Kills, full disks and collisions: the last good result survives, and the next run recovers."""

import os
from contextlib import contextmanager

import pytest
import torch
from safetensors.torch import save_file

from tests.ball.test_ball_training import TINY, run, same
from tests.programs import contents, killed_once
from wmbook.experiments import sweeps
from wmbook.experiments.ball import weights
from wmbook.experiments.ball.settings import Settings
from wmlib import ball
from wmlib.audit import audit_ball
from wmlib.ball.models import agents, training
from wmlib.ball.models.recipe import FILE
from wmlib.errors import InputError

resource = pytest.importorskip("resource")
TRAIN = ["train", "objects", "--tiny", "--out"]


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("WMLIB_CACHE", str(tmp_path_factory.mktemp("cache")))


@contextmanager
def room_for(size):
    """No file may grow past `size` bytes, as on a disk that fills during a write."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def square(x):
    return {"square": x * x}


@pytest.mark.parametrize("kind", ["weights", "table", "report"])
def test_a_full_disk_keeps_the_last_file_and_names_it(kind, rnn, tmp_path):
    table = sweeps.Sweep("squares", square, [{"x": x} for x in range(100)], 0)
    write = {
        "weights": lambda: rnn.save(tmp_path),
        "table": lambda: table.store(1, tmp_path),
        "report": lambda: audit_ball(rnn, episodes=20, checks="speed").save(tmp_path / "a.json"),
    }[kind]
    write()
    good = contents(tmp_path)
    with pytest.raises(OSError) as caught, room_for(1000):
        write()
    assert contents(tmp_path) == good
    assert [caught.value.filename] == list(map(str, good))


def test_a_training_that_fills_the_disk_keeps_the_old_model_and_can_be_run_again(tmp_path):
    assert run(*TRAIN, tmp_path).exit_code == 0
    old = (tmp_path / FILE).read_bytes()
    with room_for(100_000):
        failed = run(*TRAIN, tmp_path, "--seed", 1, "--force")
    assert failed.exit_code == 1 and "File too large" in failed.stderr
    assert (tmp_path / FILE).read_bytes() == old
    assert run(*TRAIN, tmp_path, "--seed", 1, "--force").exit_code == 0
    assert ball.load(tmp_path).seed == 1 and list(contents(tmp_path)) == [tmp_path / FILE]


def test_another_librarys_weights_are_never_replaced(rnn, tmp_path):
    save_file({"x": torch.zeros(2)}, tmp_path / FILE, {"format": "pt"})
    theirs = contents(tmp_path)
    forced = run(*TRAIN, tmp_path, "--force")
    assert forced.exit_code == 2 and "did not write" in forced.stderr
    with pytest.raises(InputError, match="did not write"):
        rnn.save(tmp_path)
    assert contents(tmp_path) == theirs


@pytest.mark.parametrize("size", [100, 100_000], ids=["in the recipe", "in the tensors"])
def test_truncated_weights_are_reported_and_can_be_replaced(rnn, tmp_path, size):
    os.truncate(rnn.save(tmp_path), size)
    tested = run("ball", "--model", tmp_path)
    assert tested.exit_code == 2 and "damaged" in tested.stderr
    rnn.save(tmp_path)
    assert same(ball.load(tmp_path), rnn)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A reader's model in the working folder, under the name of a shipped one."""
    monkeypatch.chdir(tmp_path)
    assert run(*TRAIN, "objects", "--seed", 3).exit_code == 0
    return tmp_path / "objects"


def test_a_name_that_is_also_a_folder_is_refused_wherever_it_is_typed(mine):
    before = contents(mine)
    for call in (ball.load, ball.load_agent, ball.train_agent, ball.DreamEnv):
        with pytest.raises(InputError, match=r"ambiguous.*\./objects"):
            call("objects")
    for words in (["ball", "--model", "objects"], [*TRAIN, "objects", "--agent", "--force"]):
        refused = run(*words)
        assert refused.exit_code == 2 and "ambiguous" in refused.stderr
    assert contents(mine) == before
    assert ball.load("./objects").seed == 3


def test_defaults_and_chapters_mean_the_shipped_model(mine, monkeypatch):
    assert ball.DreamEnv().games.model.seed == 0
    assert Settings().model("objects").seed == 0
    assert ball.load_agent(ball.shipped("objects")).model.seed == 0
    scored = []
    monkeypatch.setattr(ball, "causal_tests", lambda model, *_: scored.append(model.seed) or {})
    assert run("ball", "--json").exit_code == 0
    assert set(scored) == {0}


def test_an_agent_replaces_no_model_unasked(mine):
    before = contents(mine)
    training_in = ["--agent", "--tiny", "--out", mine]
    assert run("train", "objects-blind", *training_in).exit_code == 2
    with pytest.raises(InputError, match="holds another model"):
        ball.load_agent("rnn").save(mine)
    assert contents(mine) == before

    assert run("train", "./objects", *training_in).exit_code == 0
    assert before.items() < contents(mine).items() and (mine / agents.FILE).exists()
    assert run("train", "./objects", *training_in).exit_code == 2
    assert run("train", "objects-blind", *training_in, "--force").exit_code == 0
    assert ball.load_agent(mine).model.recipe.blind


def test_a_second_training_to_one_folder_is_refused(tmp_path):
    with training.reserved(tmp_path / FILE, replace=False):
        second = run(*TRAIN, tmp_path, "--force")
    assert second.exit_code == 2 and "Another training" in second.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.full
def test_a_killed_training_resumes_to_the_same_weights(tmp_path):
    recipe = TINY["objects"].but(dynamics_steps=150)
    words = [*TRAIN, str(tmp_path), "-p", "dynamics_steps", "150"]
    often = "import wmlib.cli, wmlib.training as f; f.CHECKPOINT_SECONDS = 0; wmlib.cli.main()"
    (tmp_path / "notes.txt").write_text("mine")
    with killed_once(lambda: any(tmp_path.glob("*/M-*.safetensors")), "-c", often, *words) as job:
        pass
    assert job.returncode < 0 and not (tmp_path / FILE).exists()
    resumed = run(*words)
    assert resumed.exit_code == 0 and " 0/150" not in resumed.stderr
    assert same(ball.load(tmp_path), ball.train(recipe))
    assert sorted(path.name for path in tmp_path.iterdir()) == [FILE, "notes.txt"]


def test_reproducing_the_weights_writes_all_of_them_or_none(tmp_path, monkeypatch):
    recipes = {"first": TINY["objects"], "second": None}
    monkeypatch.setattr(weights, "RECIPES", recipes)
    with pytest.raises(InputError, match="Unknown model None"):
        weights.SHIPPED.store(1, tmp_path)
    assert not list(tmp_path.iterdir())
    recipes["second"] = TINY["objects"].but(dynamics_steps=5)
    weights.SHIPPED.store(1, tmp_path)
    assert {name: ball.load(tmp_path / name).recipe for name in recipes} == recipes


def test_reproduce_finds_a_read_only_folder_before_any_work(tmp_path, monkeypatch):
    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(os, "access", lambda path, mode: path != sweeps.TABLES)
    monkeypatch.delattr(sweeps.Sweep, "run")
    refused = run("reproduce", "lattice_table")
    assert refused.exit_code == 2 and ": give --out" in refused.stderr
    monkeypatch.setenv("WMLIB_CACHE", __file__)
    refused = run("reproduce", "ball_weights", "--out", tmp_path)
    assert refused.exit_code == 2 and "cannot be made" in refused.stderr
