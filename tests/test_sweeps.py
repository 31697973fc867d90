from dataclasses import replace

import pytest

from tests.programs import killed_once, python, wmlib
from wmbook.experiments.lattice.rule import TABLE
from wmbook.experiments.sweeps import Sweep
from wmlib.errors import InputError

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

    from wmbook.experiments.sweeps import on_dask

    def where(x):
        return {"worker": get_worker().address}  # raises anywhere but on a worker

    with (
        LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster,
        on_dask(cluster.scheduler_address),
    ):
        rows = Sweep("where", where, SQUARES.configs, 0).run()
    assert all("127.0.0.1" in row.result["worker"] for row in rows)
