import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner

from tests.programs import contents, copy_of, killed_once, python, wmlib
from wmbook.experiments import reproduce, sweeps
from wmbook.experiments.ball.settings import Settings
from wmbook.experiments.lattice.rule import TABLE
from wmbook.experiments.sweeps import Sweep, Weights
from wmlib import ball, storage
from wmlib.cli import main
from wmlib.errors import InputError, RunError
from wmlib.lattice import trained as rivals

calls, broken = [], set()


def square(x):
    if x in broken:
        raise KeyboardInterrupt
    calls.append(x)
    return {"square": x * x}


SQUARES = Sweep("squares", square, [{"x": x} for x in range(5)], 0)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WMLIB_CACHE", str(tmp_path / "cache"))
    calls.clear()
    broken.clear()
    return tmp_path / "cache"


def test_a_sweep_resumes_and_redoes_only_what_is_missing_or_damaged(cache, capsys):
    broken.add(3)
    with pytest.raises(KeyboardInterrupt):
        SQUARES.run(1)
    broken.clear()
    next(cache.rglob("*.json")).write_text('{"squ')
    calls.clear()
    assert [row.result["square"] for row in SQUARES.run(1)] == [0, 1, 4, 9, 16]
    assert len(calls) == 3
    assert "5/5" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-9], "cannot be read"),
        (lambda text: "", "cannot be read"),
        (lambda text: "".join(text.splitlines(True)[:-1]), "holds 4 of its 5 rows"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "has format 3"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, damage, cause):
    SQUARES.store(1, tmp_path)
    assert SQUARES.stored(tmp_path) == SQUARES.run(1)
    path = tmp_path / "squares.jsonl"
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=cause):
        SQUARES.stored(tmp_path)


def weight_sizes():
    """A job that reads the shipped weights of both worlds."""
    models = {"ball": Settings().model("objects"), "gas": rivals.load()["network"].module}
    return {
        world: sum(x.abs().sum().item() for x in model.parameters())
        for world, model in models.items()
    }


def halved(path):
    tensors, notes = storage.read(path)
    return storage.pack({name: x / 2 for name, x in tensors.items()}, notes)


def halved_files(workers):
    return {
        "objects/model.safetensors": halved(ball.shipped("objects") / "model.safetensors"),
        "lattice_rivals.safetensors": halved(rivals.FOLDER / "lattice_rivals.safetensors"),
    }


SIZES = Sweep("sizes", weight_sizes, [{}], 0)


def test_a_job_is_run_again_when_the_shipped_weights_change(tmp_path, monkeypatch):
    folder = shutil.copytree(rivals.FOLDER, tmp_path / "lattice" / "weights")
    monkeypatch.setattr(sweeps, "PACKAGE", tmp_path)
    monkeypatch.setattr(rivals, "FOLDER", folder)
    before = SIZES.run(1)[0].result["gas"]
    file = folder / "lattice_rivals.safetensors"
    file.write_bytes(halved(file))
    assert SIZES.run(1)[0].result["gas"] == pytest.approx(before / 2)


def test_tables_in_a_new_folder_come_from_the_weights_beside_them(tmp_path, monkeypatch):
    parts = {"halved": Weights("halved", halved_files, tmp_path, 0), "sizes": SIZES}
    monkeypatch.setattr(reproduce, "all_parts", lambda: parts)
    before = SIZES.run(1)[0].result
    done = CliRunner().invoke(main, ["reproduce", "sizes", "halved", "--out", tmp_path / "out"])
    assert done.exit_code == 0, done.output
    after = SIZES.stored(tmp_path / "out")[0].result
    assert after == pytest.approx({world: size / 2 for world, size in before.items()}, rel=1e-3)
    assert weight_sizes() == before


def test_a_worker_with_other_weights_is_refused(monkeypatch):
    monkeypatch.setattr(sweeps, "weights_digest", iter(["ours", "theirs"]).__next__)
    with pytest.raises(RunError, match="other weights"):
        SQUARES.run(1)


def test_reproduce_writes_in_no_package_that_git_does_not_keep(tmp_path):
    home = copy_of(tmp_path / "installed", "wmlib", "book")
    before = contents(home)
    away = {"cwd": home, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": str(home / "book")}
    refused = wmlib("reproduce", "lattice_table", **away)
    assert refused.returncode == 2 and "not a git checkout" in refused.stderr
    assert contents(home) == before


def test_reading_a_table_needs_no_torch():
    code = "import sys, wmbook.experiments.ball.precision as p; print(len(p.SEEDS_SWEEP.stored()))"
    done = python("-c", f"{code}; print('torch' in sys.modules)")
    assert done.stdout.split() == ["6", "False"]


def test_two_workers_give_the_stored_rows():
    assert replace(TABLE, configs=TABLE.configs[:4]).run(2) == TABLE.stored()[:4]


@pytest.mark.full
def test_a_killed_sweep_resumes_on_dask_and_writes_the_stored_table(tmp_path, cache):
    arguments = ["reproduce", TABLE.name, "--out", str(tmp_path / "out")]
    with killed_once(lambda: len(list(cache.rglob("*.json"))) >= 10, "-m", "wmlib", *arguments):
        pass
    finished = {path: path.stat().st_mtime_ns for path in cache.rglob("*.json")}
    assert 10 <= len(finished) < len(TABLE.configs)

    done = wmlib(*arguments, "--dask", "local")
    assert done.returncode == 0, done.stderr
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert TABLE.stored(tmp_path / "out") == TABLE.stored()


@pytest.mark.full
def test_even_a_cluster_of_one_thread_does_the_work():
    from distributed import LocalCluster, get_worker

    def where(x):
        return {"worker": get_worker().address}  # raises anywhere but on a worker

    with (
        LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster,
        reproduce.on_dask(cluster.scheduler_address),
    ):
        rows = Sweep("where", where, SQUARES.configs, 0).run()
    assert all("127.0.0.1" in row.result["worker"] for row in rows)
